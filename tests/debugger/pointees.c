/* Variables that lie behind a pointer, each with a store that is dead or is put off. */

struct Large { long a, b, c, d; };

/* A store to it gives the debugger a line to stop at. */
int plain;

__attribute__((weak)) void fill(long *numbers) { numbers[0] = 1, numbers[1] = 2; }

__attribute__((weak)) void by_value(struct Large large, int count) {
    fill(&large.a);
    large.a = 5;
    plain = count;
    large.a = 6;
    fill(&large.a);
    fill(&large.a);
}

__attribute__((weak)) void variable_length(int count) {
    long numbers[count];
    fill(numbers);
    numbers[0] = 77;
    plain = count;
    numbers[0] = 78;
    fill(numbers);
    fill(numbers);
}

__attribute__((weak)) struct Large returned(int count) {
    struct Large result;
    fill(&result.a);
    result.a = 5;
    plain = count;
    result.a = 6;
    fill(&result.a);
    return result;
}

__attribute__((weak)) void in_loop(struct Large large, int count) {
    for (int round = 0; round < count; round++) {
        large.a = large.a * 3 + round;
    }
    fill(&large.a);
    fill(&large.a);
}

int main(int count, char **words) {
    struct Large large = {1, 2, 3, 4};
    by_value(large, count);
    variable_length(count + 3);
    returned(count);
    in_loop(large, count + 99);
    return 0;
}

/* Variables that lie behind a pointer, each with a store that is dead or is put off. */

struct Large { long a, b, c, d; };

/* A store to it gives the debugger a line to stop at. */
int plain;

__attribute__((weak)) void fill(long *numbers) { numbers[0] = 1, numbers[1] = 2; }

__attribute__((weak)) void by_value(Large large, int count) {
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

__attribute__((weak)) Large returned(int count) {
    Large result;
    fill(&result.a);
    result.a = 5;
    plain = count;
    result.a = 6;
    fill(&result.a);
    return result;
}

__attribute__((weak)) void in_loop(Large large, int count) {
    for (int round = 0; round < count; round++) {
        large.a = large.a * 3 + round;
    }
    fill(&large.a);
    fill(&large.a);
}

inline void *operator new(unsigned long, void *place) { return place; }

static inline Large inlined(int count) {
    Large result;
    fill(&result.a);
    result.a = 5;
    plain = count;
    result.a = 6;
    fill(&result.a);
    return result;
}

__attribute__((weak)) void at_index(Large *all, int index) {
    new (all + index) Large(inlined(index));
}

__attribute__((weak)) int merged(long index, int number) {
    struct { char a, b, c, d; } all[4];
    fill((long *)all);
    all[index].a = 11;
    all[index].b = 12;
    number = number * number + 7;
    all[index].c = 13;
    all[index].d = 14;
    fill((long *)all);
    return number;
}

int main(int count, char **words) {
    Large large = {1, 2, 3, 4};
    by_value(large, count);
    variable_length(count + 3);
    returned(count);
    in_loop(large, count + 99);
    Large all[2];
    at_index(all, count);
    merged(count, count);
    return 0;
}

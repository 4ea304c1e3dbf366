// Each kind of indirect branch, in a library whose marks are checked.
#include <setjmp.h>
#include <stdio.h>

int through_table(int), through_label(int), through_jump(int), through_assembly(int), leaf(int);
int through_pointer(int (*)(int), int);

#ifdef LIBRARY
static int twice(int x) { return 2 * x; }
static int (*volatile chosen)(int) = twice;

int leaf(int x) { return x + 1; }

int through_pointer(int (*function)(int), int x) {
    return function(chosen(x));
}

int through_table(int x) {
    switch (x) {
    case 0: return printf("zero ");
    case 1: return puts("one");
    case 2: return putchar('2');
    case 3: return printf("%d ", x);
    case 4: return leaf(x);
    case 5: return chosen(x);
    default: return -1;
    }
}

int through_label(int x) {
    static void *const labels[] = {&&even, &&odd};
    goto *labels[x & 1];
even:
    return printf("even ");
odd:
    return leaf(x);
}

#ifdef __x86_64__
#define JUMP "jmp *%0"
#else
#define JUMP "br %0"
#endif

int through_assembly(int x) {
    asm goto(JUMP : : "r"(&&landed) : : landed);
    return 0;
landed:
    return 100;
}

int through_jump(int x) {
    static jmp_buf start;
    if (setjmp(start)) return 7;
    longjmp(start, 1);
}
#else
int main(int count, char **arguments) {
    if (count > 1) return through_pointer((int (*)(int))((char *)leaf + 4), 1);
    int sum = through_pointer(leaf, 20) + through_jump(0) + through_assembly(0);
    for (int x = 0; x < 7; x++) {
        sum += through_table(x) > 0;
        sum += through_label(x);
    }
    printf("%d\n", sum);
}
#endif

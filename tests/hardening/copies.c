// Copies and fills that call no library and use no vector register.
#include <stdarg.h>
#include <stdio.h>

typedef struct { unsigned char bytes[1003]; } Block;

void copy(Block *to, const Block *from), fill(Block *to, int byte);
void copy_volatile(volatile Block *to, volatile Block *from);
long sum_twice(int count, ...);
int bits(unsigned long word);

#ifdef LIBRARY
void copy(Block *to, const Block *from) { __builtin_memcpy_inline(to, from, 999); }
void fill(Block *to, int byte) { __builtin_memset_inline(to->bytes + 1, byte, 1001); }
void copy_volatile(volatile Block *to, volatile Block *from) { *to = *from; }
__attribute__((zero_call_used_regs("used"))) int bits(unsigned long word) { return __builtin_popcountl(word); }

long sum_twice(int count, ...) {
    va_list first, second;
    long sum = 0;
    va_start(first, count);
    va_copy(second, first);
    while (count--) sum += va_arg(first, long) + va_arg(second, long);
    return sum;
}
#else
static void show(const Block *block) {
    unsigned hash = 0;
    for (int i = 0; i < 1003; i++) hash = hash * 31 + block->bytes[i];
    printf("%u\n", hash);
}

int main(void) {
    static Block source, copied, filled, whole;
    for (int i = 0; i < 1003; i++) source.bytes[i] = i * 7 + 1;
    copy(&copied, &source);
    fill(&filled, 0xab);
    copy_volatile(&whole, &source);
    show(&copied);
    show(&filled);
    show(&whole);
    printf("%d %ld\n", bits(0xf00000000f01), sum_twice(9, 1l, 2l, 3l, 4l, 5l, 6l, 7l, 8l, 9l));
}
#endif

// Uses what symbols.rs builds.

#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

long in_group(void), call_replaced(void), other_seven(void), resolved(void), fourteen(void);
long get_initial(void), get_local(void), naked(void);
void *find_absent(void);
long interpret(const char *code);
long subtract(long a, long b);
uint32_t checksum(uint32_t sum, uint32_t word);
double sine_twice(double x);

extern long merged;
extern const char __start_entries[], __stop_entries[], letters[], tail[], assembled;
extern const struct {
    const char *absolute;
    int32_t relative;
} table;

_Thread_local long initial = 11, local = 12;

long replaced(void) { return 2; }

struct triple {
    long a, b, c;
};
struct triple reversed(struct triple t) { return (struct triple){t.c, t.b, t.a}; }
long reversed_first(long a, long b, long c);

// The constructors and the destructors count from one to five.
static int last_note;

void note(int number) {
    assert(number == ++last_note);
    if (number == 5)
        puts("done");
}

uint32_t crc32c(uint32_t sum, uint32_t word) {
    sum ^= word;
    for (int bit = 0; bit < 32; bit++)
        sum = sum >> 1 ^ (sum & 1 ? 0x82f63b78 : 0);
    return sum;
}

int main(void) {
    assert(last_note == 3);
    assert(in_group() == 1 && merged == 0);
    assert(__stop_entries - __start_entries == 2 && memcmp(__start_entries, "\1\2", 2) == 0);
    assert(call_replaced() == 2 && find_absent() == 0);
    assert(reversed_first(4, 5, 6) == 6);
    assert(other_seven() == 7 && resolved() == 7 && fourteen() == 14);
    const char *volatile entry = (const char *)other_seven;
    assert(memcmp(entry - 4, "pre!", 4) == 0);

    assert((uintptr_t)letters % 4096 == 0 && strcmp(tail, "ef") == 0);
    assert(table.absolute == letters + 1);
    assert((intptr_t)&table.relative + table.relative == (intptr_t)letters + 3);
    assert(get_initial() == 11 && get_local() == 12);

    assert(interpret("\1\2\1\2\2") == 36);
    assert(subtract(50, 8) == 42 && naked() == 9 && assembled == 77);
#ifndef __riscv
    assert(checksum(1, 0xdeadbeef) == crc32c(1, 0xdeadbeef));
#endif
    assert(sine_twice(0.5) > 10.47 && sine_twice(0.5) < 10.48);
}

// Inline and module assembly on RISC-V: each kind of operand, and the state of the processor.
// Only for riscv64.
#include <fenv.h>
#include <stdio.h>

#define APART __attribute__((noinline)) static
#define CHECK(condition) ((condition) || printf("line %d is wrong\n", __LINE__))

static volatile long one = 1;
long table[4] = {10, 20, 30, 40};

int helper(int x) { return x + 1; }
int forwarded(int x);
asm(".globl forwarded\nforwarded: tail helper\n.macro double register\nslli \\register, \\register, 1\n.endm");

__attribute__((naked)) static int bare(int x) { asm("addiw a0, a0, 3\nret"); }

APART void operands(void) {
    long sum, cell = 10, *address;
    asm("add%i2 %0, %1, %2" : "=r"(sum) : "r"(one), "rI"(2047));
    asm("add%i2 %0, %1, %2" : "=r"(sum) : "r"(sum), "rI"(2048L));
    asm("add %0, %0, %z1 # a comment; with \"anything\" in it" : "+r"(sum) : "rJ"(0));
    asm("slli %0, %0, %1\ndouble %0" : "+r"(sum) : "K"(2));
    CHECK(sum == 4096 * 8);
    asm("amoadd.d zero, %1, %0" : "+A"(cell) : "r"(one));
    asm("ld t0, %1\nsd t0, %0" : "=m"(table[1]) : "m"(cell) : "t0");
    asm("lla %0, %1" : "=r"(address) : "S"(&table[1]));
    CHECK(*address == 11);
    asm("c.and %0, %1" : "+cr"(sum) : "cr"(one << 15));
    asm(".insn 0x33 | %N0 << 7 | %N0 << 15 | %N0 << 20" : "+r"(sum));
    CHECK(sum == 1 << 16);
    register long fixed asm("t1") = one;
    asm("neg t1, t1" : "+r"(fixed));
    CHECK(fixed == -1);
}

APART void floats(void) {
    double real = one * 1.5;
    float single = one * 0.25f;
    asm("fadd.d %0, %0, %0" : "+f"(real));
    asm("fsqrt.s %0, %0" : "+f"(single));
    CHECK(real == 3 && single == 0.5f);
    asm("not %0, %0\nnot %0, %0" : "+r"(real));
    asm("slli %0, %0, 32\nsrli %0, %0, 32" : "+r"(single));
    CHECK(real == 3 && single + single == 1);
    long bits = one << 62;
    asm("fadd.d %0, %0, %0" : "+f"(bits));
    CHECK(bits == 0x4010000000000000);
}

// The upper half of a register that assembly has written says nothing of an `int` in it.
APART int is_negative(void) {
    int value;
    asm("li %0, 0xffffffff" : "=r"(value));
    return value < one;
}

APART int sign(long x) {
    long doubled;
    asm goto("add %0, %1, %1\nbltz %1, %l[negative]\nbeqz %1, %l[zero]" : "=&r"(doubled) : "r"(x) : : negative, zero);
    return doubled;
negative:
    return doubled - 100;
zero:
    return 55;
}

// The statement is far larger than its text, and branches must reach across it.
APART long far(long rounds) {
    long sum = 0;
    while (rounds--) {
        if (rounds & 1) asm volatile(".rept 9000\naddi %0, %0, 1\n.endr" : "+r"(sum));
        else asm volatile(".p2align 6");
    }
    return sum;
}

APART long with_nothing_left(int length) {
    volatile long values[length];
    values[0] = 5;
    asm volatile("li ra, 0; li s1, 0; li s11, 0; fmv.d.x fs0, zero" : : : "ra", "s1", "s11", "fs0");
    return values[0] + length;
}

__attribute__((target("arch=+zbb"))) APART long count(long x) {
    asm("cpop %0, %0" : "+r"(x));
    return x + __builtin_riscv_orc_b_64(one << 8);
}

APART long low_byte(long x) {
    asm("sext.b %0, %0" : "+r"(x));
    return x;
}

static _Thread_local char own;
register void *thread asm("tp");

APART void *thread_by_operand(void) {
    register void *unset asm("tp");
    void *copy;
    asm volatile("mv %0, %1" : "=r"(copy) : "r"(unset));
    return copy;
}

APART void state(void) {
    int modes[] = {FE_TOWARDZERO, FE_TONEAREST, FE_UPWARD, FE_DOWNWARD};
    for (int index = 0; index < 4; index++) {
        fesetround(modes[index]);
        CHECK(__builtin_flt_rounds() == index);
    }
    fesetround(FE_TONEAREST);
    long distance = &own - (char *)__builtin_thread_pointer();
    CHECK(0 <= distance && distance < 4096);
    CHECK(thread == __builtin_thread_pointer());
#ifdef __OPTIMIZE__  // Otherwise clang loads the variable from the stack.
    CHECK(thread_by_operand() == thread);
#endif
    unsigned long long start = __builtin_readcyclecounter();
    CHECK(__builtin_readcyclecounter() >= start);
}

int main(void) {
    operands();
    floats();
    state();
    CHECK(is_negative() && forwarded(one) == 2 && bare(one) == 4);
    CHECK(sign(one) == 2 && sign(-one) == -102 && sign(one - 1) == 55);
    CHECK(far(5 * one) == 18000 && with_nothing_left(one) == 6);
    CHECK(count(255 * one) == 0xff08 && low_byte(255 * one) == -1);
    puts("done");
}

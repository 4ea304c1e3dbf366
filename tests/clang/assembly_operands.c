// The constraints of inline assembly: ranges, alternatives, wide values and scarce registers.
// Only for x86_64 and aarch64.
#include <stdio.h>

#ifdef __x86_64__
#define EITHER(x86, arm) x86
#define X86_CLOBBERS "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"
#else
#define EITHER(x86, arm) arm
#define ARM_CLOBBERS "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", \
    "x14", "x15", "x16", "x17", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28"
#endif
#define APART __attribute__((noinline)) static
#define CHECK(condition) ((condition) || printf("line %d is wrong\n", __LINE__))

static volatile long one = 1;
long table[4] = {10, 20, 30, 40};

// The template stores how its operand is written, which tells a constant from a register.
#define IS_CONSTANT(constraint, value) ({ \
    const char *text; \
    asm(".pushsection .rodata\n1: .asciz \"%1\"\n.popsection\n" \
        EITHER("lea 1b(%%rip), %0", "adrp %0, 1b\nadd %0, %0, :lo12:1b") : "=r"(text) : constraint(value)); \
    EITHER(*text == '$', *text != 'x'); })

APART void ranges(void) {
#ifdef __x86_64__
    CHECK(IS_CONSTANT("Ir", 31) && !IS_CONSTANT("Ir", 32) && !IS_CONSTANT("Ir", -1));
    CHECK(IS_CONSTANT("Jr", 63) && !IS_CONSTANT("Jr", 64));
    CHECK(IS_CONSTANT("Kr", -128) && !IS_CONSTANT("Kr", 128));
    CHECK(IS_CONSTANT("Nd", 255) && !IS_CONSTANT("Nd", 256));
    CHECK(IS_CONSTANT("er", -(1L << 31)) && !IS_CONSTANT("er", 1L << 31));
    CHECK(IS_CONSTANT("Zr", 0xffffffffL) && !IS_CONSTANT("Zr", -1L));
#else
    CHECK(IS_CONSTANT("Ir", 4095L) && IS_CONSTANT("Ir", 0x5000L) && !IS_CONSTANT("Ir", 4097L));
    CHECK(IS_CONSTANT("Jr", -4095L) && !IS_CONSTANT("Jr", 1L));
    CHECK(IS_CONSTANT("Kr", 0xff00ff00u) && !IS_CONSTANT("Kr", 5) && !IS_CONSTANT("Kr", 0));
    CHECK(IS_CONSTANT("Lr", 0x5555555555555555) && !IS_CONSTANT("Lr", 0x55555555L));
    CHECK(IS_CONSTANT("Nr", 0x123400000000) && !IS_CONSTANT("Nr", 0x12345L));
#endif
    long *address;
    asm(EITHER("mov %1, %0", "mov %0, %1") : "=r"(address) : "g"(&table[2]));
    CHECK(*address == 30);
}

APART void alternatives(void) {
    long sum = one;
    asm(EITHER("addq %1, %0", "add %0, %0, %1") : "+r,m"(sum) : "r,r"(one + 1) : "cc");
    CHECK(sum == 3);
    struct { long words[5]; } large = {{1, 2, 3, 4, 5}};
    struct { int low, high; } small = {6, 7};
    __int128 wide = (__int128)one << 100;
    asm volatile("" : "+m,r"(large), "+m,r"(small), "+m,r"(wide) : : "memory");
    asm volatile("" : "+r"(wide));
    asm volatile("" : : "r,m"(wide), "r,m"(large) : "memory");
    CHECK(large.words[4] == 5 && small.high == 7 && wide >> 100 == 1);
    int target = 3;
    asm(EITHER("addl %2, %0", "add %w0, %w0, %w2") : "=rm"(target) : "0"((int)one), "r"(target) : "cc");
    CHECK(target == 4);
}

APART void odd_types(void) {
    typedef char Bytes __attribute__((vector_size(4)));
    typedef long Single __attribute__((vector_size(8)));
    typedef long Halves __attribute__((vector_size(16)));
    Bytes bytes = {1, 2, 3, one};
    asm(EITHER("bswap %0", "rev %w0, %w0") : "+r"(bytes));
    CHECK(bytes[0] == 1 && bytes[1] == 3);
    Single single = {one};
    asm(EITHER("paddq %0, %0", "add %d0, %d0, %d0") : EITHER("+x", "+w")(single));
    CHECK(single[0] == 2);
    __int128 wide = (__int128)one << 64 | 3;
    asm(EITHER("paddq %0, %0", "add %0.2d, %0.2d, %0.2d") : EITHER("+x", "+w")(wide));
    CHECK(wide == ((__int128)2 << 64 | 6));
#ifdef __x86_64__
    asm("xchg %%rax, %%rdx" : "+A"(wide));
    CHECK(wide == ((__int128)6 << 64 | 2));
    asm("paddq %0, %0" : "+y"(single));
    asm volatile("emms");
    CHECK(single[0] == 4);
#else
    asm("add %0, %0, 1" : "+r"(wide));
    CHECK(wide == ((__int128)2 << 64 | 7));
#endif
}

#ifdef __x86_64__
APART void x87(void) {
    // A value left on the stack by any of these would overflow it in a later round.
    for (int round = 0; round < 10; round++) {
        long double scaled, sine, cosine, eight = 8 * one;
        double logarithm, sum = 1.5;
        float rounded = 2.5f * one;
        int integer;
        asm("fscale" : "=t"(scaled) : "0"(eight), "u"(2.0L));
        asm("fyl2x" : "=t"(logarithm) : "0"(8.0 * one), "u"(2.0) : "st(1)");
        asm("fsincos" : "=t"(cosine), "=u"(sine) : "0"(0.0L));
        asm("fadd %1, %0" : "+t"(sum) : "f"(eight));
        asm("frndint" : "+t"(rounded));
        asm("fistpl %0" : "=m"(integer) : "t"(eight) : "st");
        asm volatile("fldpi" : "=t"(eight));
        CHECK(scaled == 32 && logarithm == 6 && sine == 0 && cosine == 1);
        CHECK(sum == 9.5 && rounded == 2 && integer == 8);
    }
}

typedef int Eight __attribute__((vector_size(32)));
__attribute__((target("avx2"))) APART void double_eight(Eight *lanes) {
    asm("vpaddd %1, %1, %0" : "=x"(*lanes) : "x"(*lanes));
}

APART void only_x86(void) {
    x87();
    if (__builtin_cpu_supports("avx2")) {
        Eight lanes = {1, 2, 3, 4, 5, 6, 7, 8};
        double_eight(&lanes);
        CHECK(lanes[0] == 2 && lanes[7] == 16);
    }
    long kept = one * 0x1234, upper;
    asm volatile("xor %%ah, %%ah; xor %%ch, %%ch; xor %%dh, %%dh" : : : "ah", "ch", "dh");
    asm("mov %H1, %0" : "=r"(upper) : "m"(*(__int128 *)table));
    CHECK(kept == 0x1234 && upper == 20);
}
#endif

APART long without_frame_pointer(int length) {
    volatile long values[length];
    values[0] = 5;
    asm volatile(EITHER("xor %%ebp, %%ebp", "mov x29, 0; mov x30, 0")
                 : : : EITHER(X86_CLOBBERS, ARM_CLOBBERS), EITHER("rbp", "x29"), EITHER("cc", "x30"));
    return values[0] + length;
}

APART void reserved_registers(void) {
    CHECK(without_frame_pointer(one) == 6);
    register long fixed asm(EITHER("rbp", "x16")) = one;
    asm(EITHER("neg %%rbp", "neg x16, x16") : "+r"(fixed));
    CHECK(fixed == -1);
}

APART void scarce_registers(long *words) {
    long a = one, b = 2, c = 3, d = 4, e = 5, sum;
    asm volatile(EITHER("mov %1, %%rax; add %2, %%rax; add %3, %%rax; add %4, %%rax; add %5, %%rax; mov %%rax, %0",
                        "ldr x0, %1; ldr x1, %2; ldr x2, %3; ldr x3, %4; ldr x4, %5\n"
                        "add x0, x0, x1; add x2, x2, x3; add x0, x0, x4; add x0, x0, x2; str x0, %0")
                 : "=m"(sum) : "m"(a), "m"(b), "m"(c), "m"(d), "m"(words[3])
                 : EITHER(X86_CLOBBERS, ARM_CLOBBERS));
    CHECK(sum == 50);
    // Outputs can only have the registers of the inputs.
#define EIGHT(c, p) c(p[0]), c(p[1]), c(p[2]), c(p[3]), c(p[4]), c(p[5]), c(p[6]), c(p[7])
    long in[8] = {a, b, c, d, e, 6, 7, 8}, out[8];
    asm(EITHER("add %15, %8; mov %8, %7", "add %7, %8, %15") : EIGHT("=r", out) : EIGHT("r", in)
        : EITHER("cc", "x0"), EITHER("r8", "x1"), EITHER("r9", "x2"));
    CHECK(out[7] == 9);
}

APART int address_of_label(void) {
    void *target;
    asm(EITHER("lea %c1(%%rip), %0", "adr %0, %1") : "=r"(target) : "X"(&&second));
    void *volatile first_target = &&first;
    goto *(one ? target : first_target);
first:
    return 1;
second:
    return 2;
}

int main(void) {
    CHECK(address_of_label() == 2);
    ranges();
    alternatives();
    odd_types();
    EITHER(only_x86(), );
    reserved_registers();
    scarce_registers(table);
    puts("done");
}

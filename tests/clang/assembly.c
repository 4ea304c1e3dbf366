// Inline and module assembly, with each kind of operand.
// Only for x86_64 and aarch64.
#include <stdio.h>

#ifdef __x86_64__
#define EITHER(x86, arm) x86
#else
#define EITHER(x86, arm) arm
#endif

int helper(int x) { return x + 1; }
int forwarded(int x);
extern const int answer;
static volatile int one = 1;
asm(".globl forwarded\nforwarded: " EITHER("jmp", "b") " helper\n"
    ".pushsection .rodata\n.balign 4\n.globl answer\nanswer: .long 42\n.popsection");

static long count(long n) {
    long steps = 0;
    asm(EITHER(".p2align 5\nagain%=: add %2, %0\ndec %1\njnz again%=",
               ".p2align 5\nagain%=: add %0, %0, %2\nsubs %1, %1, 1\nb.ne again%=")
        : "+r"(steps), "+r"(n) : "i"(3) : "cc");
    return steps;
}

static int sign(int x) {
    int doubled;
    asm goto(EITHER("lea (%q1, %q1), %0\ntest %1, %1\njs %l[negative]\njz %l[zero]",
                    "add %w0, %w1, %w1\ntbnz %w1, 31, %l[negative]\ncbz %w1, %l[zero]")
             : "=&r"(doubled) : "r"(x) : "cc" : negative, zero);
    return doubled;
negative:
    return doubled - 100;
zero:
    return 55;
}

__attribute__((naked)) static int bare(int x) {
    asm(EITHER("lea 3(%rdi), %eax\nret", "add w0, w0, 3\nret"));
}

int main(void) {
    printf("%d %d %d %d\n", sign(one), sign(-one), sign(one - 1), bare(one));
    int cell = 10, sum, is_zero, opaque = 6, either = 8;
    long kept = one * 77, marked;
    double real = one * 1.5;
    asm(EITHER("addl %1, %0", "ldr w9, %0\nadd w9, w9, %w1\nstr w9, %0")
        : "+m"(cell) : "r"(one) : EITHER("cc", "x9"));
    asm(EITHER("mov %1, %0\nadd %2, %0", "mov %w0, %w1\nadd %w0, %w0, %w2")
        : "=&r"(sum) : "r"(cell), "r"(one));
    asm(EITHER("test %1, %1", "cmp %w1, 0") : EITHER("=@ccz", "=@cceq")(is_zero) : "r"(one - 1));
    asm(EITHER("addsd %0, %0", "fadd %d0, %d0, %d0") : EITHER("+x", "+w")(real));
    asm volatile(EITHER("xor %%ebx, %%ebx\nxor %%r12d, %%r12d", "mov x19, 0\nmov x20, 0")
                 ::: EITHER("rbx", "x19"), EITHER("r12", "x20"));
    asm("" : "+r"(opaque), "+g"(either), "+r"(real) :: "memory");
    asm(".pushsection .data\n.balign 8\n1: .quad 99\n.popsection\n"
        EITHER("mov 1b(%%rip), %0", "adrp %0, 1b\nldr %0, [%0, :lo12:1b]") : "=r"(marked));
    register long fixed asm(EITHER("r10", "x10")) = 5;
    asm(EITHER("neg %%r10", "neg x10, x10") : "+r"(fixed));
    printf("%d %d %d %g %ld %d %d\n", cell, sum, is_zero, real, kept, opaque, either);
    printf("%ld %ld %ld %ld %d\n", marked, fixed, count(4), count(5 * one), forwarded(answer));
}

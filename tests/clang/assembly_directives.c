// Directives whose effect reaches beyond their statement, and assembly that names the program's symbols.
// Only for x86_64 and aarch64.
#include <stdio.h>
#include <string.h>
#include <unwind.h>

#ifdef __x86_64__
#define EITHER(x86, arm) x86
#else
#define EITHER(x86, arm) arm
#endif
#define APART __attribute__((noinline))

static volatile long one = 1;

asm(".macro triple register\n" EITHER("lea (\\register, \\register, 2), \\register",
                                     "add \\register, \\register, \\register, lsl 1") "\n.endm");

APART long by_macro(long x) {
    asm("triple %0 // a comment; with \"anything\" in it" : "+r"(x));
    return x;
}

APART long out_of_line(long x) {
    asm(EITHER("test %0, %0; js 1f", "cmp %0, 0; b.lt 1f") "\n2:\n.subsection 2\n1: "
        EITHER("neg %0; jmp 2b", "neg %0, %0; b 2b") "\n.previous" : "+r"(x) : : "cc");
    return x + 1;
}

APART long pooled(long x) {
    long first, second;
    asm(EITHER("movabs $0x1122334455667788, %0", "ldr %0, =0x1122334455667788") : "=r"(first));
    asm(EITHER("movabs $0x1100334455667788, %0", "ldr %0, =0x1100334455667788") : "=r"(second));
    return (first - second >> 48) + x;
}

// The second statement knows the distance to the first, though the compiler's code lies between.
APART int measured(void) {
    long distance;
    char *start, *end;
    asm volatile("1: " EITHER("lea 1b(%%rip), %0", "adr %0, 1b") : "=r"(start));
    one = one;
    asm volatile("2: " EITHER("lea 2b(%%rip), %0; mov $2b - 1b, %1", "adr %0, 2b; mov %1, 2b - 1b")
                 : "=r"(end), "=r"(distance));
    return distance > 0 && distance == end - start;
}

extern const int listed[];
APART void fill_list(void) {
    asm(".pushsection .rodata\n.balign 4\n.globl listed\nlisted:");
    asm(".long %c0" : : "i"(17));
    asm(".long 18\n.popsection");
}

// These statements are far larger than their text, and branches must reach across them.
APART long far(long rounds) {
    long sum = 0;
    while (rounds--) {
        if (rounds & 1)
            asm volatile(".rept 9000\n" EITHER("inc %0", "add %0, %0, 1") "\n.endr" : "+r"(sum) : : "cc");
        switch (rounds) {
        case 0: asm volatile(".p2align 8"); sum += 1; break;
        case 1: sum += one * 20; break;
        case 2: sum ^= one * 64; break;
        case 3: sum -= one * 3; break;
        case 4: sum |= one * 2; break;
        }
    }
    return sum;
}

int original(void) { return 21; }
int numbers[3] = {4, 5, 6};
__attribute__((used)) static int unlisted(void) { return 22; }
extern int second_number, other_name(void), redirected(int), absent(void), local_name(void);
asm(".globl other_name, second_number\n.set other_name, original\nsecond_number = numbers + 4\n"
    ".set local_name, unlisted\n.set redirected, abs\n.weak absent");

// The dynamic linker binds this to the C library's oldest version, if the name is passed on.
extern void *old_copy(void *, const void *, size_t);
asm(".symver old_copy, memcpy@" EITHER("GLIBC_2.2.5", "GLIBC_2.17"));

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *count) {
    ++*(int *)count;
    return _URC_NO_REASON;
}

APART int frames(void) {
    int count = 0;
    _Unwind_Backtrace(count_frame, &count);
    return count;
}

APART int frames_above(void) {
    volatile int count = frames();
    return count;
}

APART int frames_if_outermost(void) {
    asm volatile(".cfi_undefined " EITHER("rip", "x30"));
    volatile int count = frames();
    return count;
}

APART int frames_after_rules(void) {
    asm volatile(".cfi_remember_state\n.cfi_undefined " EITHER("rip", "x30") "\nnop\n.cfi_restore_state");
    volatile int count = frames();
    return count;
}

// The linker keeps and orders an entry with the code that it describes.
extern const int __start_linked[], __stop_linked[];
APART void described(void) {
    asm volatile("1:\n.pushsection linked,\"ao\",@progbits,described\n.balign 4\n.long 33\n.popsection");
}

int main(void) {
    printf("%ld %ld %ld %ld %d\n", by_macro(one), out_of_line(-5 * one), out_of_line(one), pooled(one), measured());
    fill_list();
    printf("%d %d %ld\n", listed[0], listed[1], far(5 * one));
    int (*volatile weak)(void) = absent;
    char word[4];
    old_copy(word, "abc", 4);
    printf("%d %d %d %d %d %s\n", other_name(), second_number, local_name(), redirected(-9), !weak, word);
    printf("%d %d\n", frames_if_outermost() < frames_above(), frames_after_rules() == frames_above());
    described();
    printf("%td %d\n", __stop_linked - __start_linked, __start_linked[0]);
}

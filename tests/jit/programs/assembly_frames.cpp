// An exception passes a function whose unwind rules are written in assembly.
#include "check.h"

asm(R"(
    .text
    .globl relay
    .type relay, @function
relay:
    .cfi_startproc
)"
#ifdef __x86_64__
    "push %rax; .cfi_def_cfa_offset 16; call *%rdi; pop %rax\n"
#else
    "str x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset 30, -16; blr x0; ldr x30, [sp], 16\n"
#endif
    "ret; .cfi_endproc");

extern "C" void relay(void (*)());

int main() {
    int caught = 0;
    try {
        relay([] { throw 42; });
    } catch (int number) {
        caught = number;
    }
    CHECK(caught == 42);
}

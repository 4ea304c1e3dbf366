// Which registers a function changes, as assembly sees that.
#include <stdio.h>

static volatile long inputs[10] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, sink;

__attribute__((always_inline)) static long busy(void) {
    long a = inputs[0], b = inputs[1], c = inputs[2], d = inputs[3], e = inputs[4];
    long f = inputs[5], g = inputs[6], h = inputs[7], i = inputs[8], j = inputs[9];
    return sink = (a * j + b * i + c * h + d * g + e * f) / inputs[1];
}

__attribute__((noinline)) static long helper(void) { return busy(); }

__attribute__((no_caller_saved_registers)) void saves(void) { busy(); }

__attribute__((no_caller_saved_registers)) long saves_and_calls(void) {
    volatile char pages[9000];
    pages[0] = 1;
    return helper() + pages[0];
}

__attribute__((zero_call_used_regs("all-gpr"))) long clears(void) { return busy(); }

// Calls `function` with 1 to 9 in the volatile registers, and stores what they hold afterwards.
void observe(void *function, long *after);
asm(".text; observe: push %rbx; push %r12; push %r13; mov %rdi, %r12; mov %rsi, %rbx\n"
    ".set n, 0; .irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11; .set n, n + 1; mov $n, %\\r; .endr\n"
    "call *%r12\n"
    ".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11; mov %\\r, (%rbx); add $8, %rbx; .endr\n"
    "pop %r13; pop %r12; pop %rbx; ret");

int main(void) {
    void *functions[] = {saves, saves_and_calls, clears};
    for (int f = 0; f < 3; f++) {
        long after[9];
        observe(functions[f], after);
        for (int r = 0; r < 9; r++) printf("%ld%c", after[r], r < 8 ? ' ' : '\n');
    }
}

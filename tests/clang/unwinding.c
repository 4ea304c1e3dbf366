// Unwinding through functions whose prologue does not come first, or that have several. On x86-64 it
// is tried at every instruction, by single steps.
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unwind.h>

#define APART __attribute__((noinline))

// DWARF's numbers of the callee-saved registers.
#ifdef __x86_64__
static const int saved[] = {3, 6, 12, 13, 14, 15};
#elif defined __riscv
static const int saved[] = {8, 9, 18, 19, 20, 21, 22};
#else
static const int saved[] = {19, 20, 21, 22, 23, 24, 29};
#endif
enum { SAVED = sizeof saved / sizeof *saved };

// The frame of `observe` as an unwinder finds it, which is the same throughout a call that it makes.
struct view {
    uintptr_t place, top, registers[SAVED];
};
static struct view first;
static volatile int faults, checks;
static uintptr_t observer;

struct search {
    struct view view;
    uintptr_t callee;
    int has_passed_callee;
};
static volatile uintptr_t callee;

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *argument) {
    struct search *search = argument;
    uintptr_t function = _Unwind_GetRegionStart(context);
    search->has_passed_callee |= function == search->callee;
    if (function != observer) return _URC_NO_REASON;
    search->view.place = _Unwind_GetIP(context);
    search->view.top = _Unwind_GetCFA(context);
    for (int i = 0; i < SAVED; i++) search->view.registers[i] = _Unwind_GetGR(context, saved[i]);
    return _URC_NORMAL_STOP;
}

APART static void check(int signal) {
    struct search search = {.callee = callee};
    _Unwind_Backtrace(visit, &search);
    if (!search.view.top) faults++;
    if (!search.has_passed_callee) return;
    if (!first.top) first = search.view;
    faults += memcmp(&first, &search.view, sizeof first) != 0;
    checks++;
}

APART long work(long x) {
#ifndef __x86_64__
    check(0);
#endif
    static volatile long step = 3;
    return x + step;
}

APART long guarded(long x, long y) {
    if (x == 0) return y;
    return work(x) * work(y) + x;
}

APART long twice(long x, long y) {
    if (x == 1) return work(x) + y;
    if (x < y) return 7;
    if (x == 9) return work(y) * x * work(x + y);
    return x - y;
}

// The cold call lies after the early return, apart from its prologue.
APART long resumed(long x, long y) {
    if (x < 2) return x ^ y;
    long z = work(y);
    if (__builtin_expect(x == 9, 0)) z += work(z) * y;
    return z + x;
}

APART long observe(long (*function)(long, long), long x, long y) {
    first.top = 0;
    callee = (uintptr_t)function;
#ifdef __x86_64__
    __asm__ volatile("pushfq; orq $256, (%%rsp); popfq" ::: "memory", "cc");
#endif
    long result = function(x, y);
#ifdef __x86_64__
    // The handler stops stepping here, and skips this.
    __asm__ volatile("hlt" ::: "memory");
#endif
    callee = 0;
    return result;
}

#ifdef __x86_64__
static void step(int signal, siginfo_t *info, void *context) {
    enum { HLT = 0xf4, TRAP_FLAG = 256 };
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    check(0);
    if (*(unsigned char *)registers[REG_RIP] == HLT) {
        registers[REG_RIP]++;
        registers[REG_EFL] &= ~TRAP_FLAG;
    }
}
#endif

int main(void) {
    observer = (uintptr_t)observe;
#ifdef __x86_64__
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, NULL);
#endif
    long (*volatile functions[])(long, long) = {guarded, twice, resumed};
    for (int i = 0; i < 3; i++)
        for (long x = 0; x < 10; x++)
            printf("%ld\n", observe(functions[i], x, 4));
    printf("%d faults, %s\n", faults, checks > 10 ? "checked" : "unchecked");
}

// Runs functions that are to trap, and prints what the object's table says of each signal.

#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

struct trap {
    int32_t start;
    uint16_t size;
    uint16_t code;
};

// What each function gets. The last field shows which of its stores have been made.
struct context {
    char *guard;
    uintptr_t stack_limit;
    uint64_t progress;
};

extern const struct trap __start_legato_traps[], __stop_legato_traps[];
extern void (*const cases[])(struct context *);
uintptr_t global_limit;

enum { PAGE = 1 << 16, STACK = 1 << 20, UNLISTED = 1 << 16 };
static sigjmp_buf escape;
static struct context context;
static ucontext_t host, guest;
static int current;

static void handle(int signal, siginfo_t *info, void *state) {
#ifdef __x86_64__
    const char *pc = (const char *)((ucontext_t *)state)->uc_mcontext.gregs[REG_RIP];
#elif defined __riscv
    const char *pc = (const char *)((ucontext_t *)state)->uc_mcontext.__gregs[REG_PC];
#else
    const char *pc = (const char *)((ucontext_t *)state)->uc_mcontext.pc;
#endif
    int code = UNLISTED;
    for (const struct trap *trap = __start_legato_traps; trap < __stop_legato_traps; trap++) {
        const char *start = (const char *)trap + trap->start;
        if (start <= pc && pc < start + trap->size) code = trap->code;
    }
    siglongjmp(escape, code + 1);
}

static void run_cases(void) {
    for (current = 0; cases[current]; current++) {
        context.progress = 0;
        uintptr_t limit = context.stack_limit;
        int outcome = sigsetjmp(escape, 1);
        if (outcome == 0) cases[current](&context);
        context.stack_limit = limit;
        if (outcome == 0) printf("returns %lu\n", context.progress);
        else printf("trap %d after %lu\n", outcome - 1, context.progress);
    }
}

// `size` bytes of memory between two pages that cannot be touched.
static char *guarded(size_t size) {
    char *start = mmap(NULL, size + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(start + PAGE, size, PROT_READ | PROT_WRITE);
    return start + PAGE;
}

int main(void) {
    sigaltstack(&(stack_t){.ss_sp = guarded(STACK), .ss_size = STACK}, NULL);
    struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGILL, &action, NULL);
    sigaction(SIGTRAP, &action, NULL);
    context.guard = guarded(PAGE) + PAGE;

    // The limit is the stack's very end, so a frame that passes it faults with no code.
    getcontext(&guest);
    guest.uc_stack = (stack_t){.ss_sp = guarded(STACK), .ss_size = STACK};
    guest.uc_link = &host;
    context.stack_limit = global_limit = (uintptr_t)guest.uc_stack.ss_sp;
    makecontext(&guest, run_cases, 0);
    swapcontext(&host, &guest);
}

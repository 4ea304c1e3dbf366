// Overflows a stack that has a guard of one page, with writable memory below it.
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum { PAGE = 4096, BELOW = 256 * PAGE, STACK = 16 * PAGE };

static char *guard;
static const char *frame;

static void finish(const char *message) {
    write(1, message, strlen(message));
    _exit(0);
}

static void on_fault(int number, siginfo_t *fault, void *context) {
    char *address = fault->si_addr;
    finish(guard <= address && address < guard + PAGE ? "stopped at the guard\n" : "elsewhere\n");
}

APART static void touch(volatile char *bottom) {
    *bottom = 1;
    if (bottom < guard) finish("skipped the guard\n");
}

APART static void large(void) {
    char buffer[2 * STACK];
    touch(buffer);
}

APART static void dynamic(size_t size) {
    char buffer[size];
    touch(buffer);
}

APART static void aligned(void) {
    _Alignas(2 * PAGE) char buffer[8];
    touch(buffer);
    aligned();
    touch(buffer);
}

// No frame is as large as a page, and none touches its own buffer before the next is made.
APART static void nested(volatile char *outer) {
    char buffer[PAGE - 200];
    if (buffer < guard) touch(buffer);
    nested(buffer);
    touch(outer);
}

static void overflow(void) {
    if (strcmp(frame, "large") == 0) large();
    if (strcmp(frame, "dynamic") == 0) dynamic(strlen(frame) * STACK);
    if (strcmp(frame, "aligned") == 0) aligned();
    if (strcmp(frame, "nested") == 0) nested(guard);
}

int main(int count, char **arguments) {
    static char handler_stack[STACK];
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = STACK}, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);

    char *memory = mmap(0, BELOW + PAGE + STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    guard = memory + BELOW;
    mprotect(guard, PAGE, PROT_NONE);
    frame = arguments[1];

    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = guard + PAGE, .ss_size = STACK};
    makecontext(&context, overflow, 0);
    setcontext(&context);
}

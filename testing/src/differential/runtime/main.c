/* The part of the runtime that all generators share. */

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>

#include "runtime.h"

#ifdef __x86_64__
/* rbx, rbp and r12 to r15. */
#define KEPT_INTEGERS 0xf028u
#define KEPT_LOW_HALVES 0u
enum { FIRST_ARGUMENT = 7, SECOND_ARGUMENT = 6 };
#elif defined __riscv
/* s0 to s11, and fs0 to fs11. */
#define KEPT_INTEGERS 0x0ffc0300u
#define KEPT_LOW_HALVES KEPT_INTEGERS
enum { FIRST_ARGUMENT = 10, SECOND_ARGUMENT = 11 };
#else
/* x19 to x29, and d8 to d15. */
#define KEPT_INTEGERS 0x3ff80000u
#define KEPT_LOW_HALVES 0xff00u
enum { FIRST_ARGUMENT = 0, SECOND_ARGUMENT = 1 };
#endif

enum {
    /* How much noise lies below the arguments, where the callee's frame goes. */
    FRAME_NOISE = 1024,
    /* How much of the caller's frame is watched, beyond the arguments. */
    GUARD = 64,
    MOST_ARGUMENT_BYTES = 8192,
    CPU_SECONDS = 2,
};

extern void *cases[];
void hostile_caller(void *function);

struct registers sent, seen;

static _Alignas(256) unsigned char stack[1 << 18];
static unsigned char noise[16384];
static size_t noise_offset;
static sigjmp_buf next_case;
static char line[200];

uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

uint64_t next_edge(uint64_t *state, int bits) {
    uint64_t random = next_random(state);
    switch (next_random(state) % 8) {
    case 0: return random % 5 - 2;
    case 1: return (1ull << (bits - 1)) + random % 3 - 1;
    case 2: return (1ull << random % bits) - (random >> 63);
    case 3: return random % 64 - 16;
    default: return random;
    }
}

uint64_t hash_words(uint64_t hash, const void *bytes, size_t size) {
    for (size_t offset = 0; offset < size; offset += 8) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + offset, 8);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 29;
    }
    return hash;
}

const char *hexadecimal(uint64_t number) {
    snprintf(line, sizeof line, "%016lx", number);
    return line;
}

void fail(const char *format, ...) {
    va_list list;
    va_start(list, format);
    vsnprintf(line, sizeof line, format, list);
    va_end(list);
    siglongjmp(next_case, 1);
}

void fill_with_noise(void *bytes, size_t size) {
    noise_offset = (noise_offset + 8 * 131) % (sizeof noise - MOST_ARGUMENT_BYTES);
    memcpy(bytes, noise + noise_offset, size);
}

static void fill_registers(void) {
    fill_with_noise(&sent, offsetof(struct registers, x87_depth));
    sent.x87_depth = 0;
}

void prepare_call(size_t alignment) {
    fill_registers();
    sent.arguments = stack + sizeof stack - 2 * MOST_ARGUMENT_BYTES + alignment;
    fill_with_noise(sent.arguments - FRAME_NOISE, 2 * FRAME_NOISE);
}

void set_arguments(uint64_t first, uint64_t second) {
    sent.integer[FIRST_ARGUMENT] = first;
    sent.integer[SECOND_ARGUMENT] = second;
}

void make_call(void *function, size_t argument_bytes) {
    struct registers before = sent;
    unsigned char guard[GUARD];
    memcpy(guard, before.arguments + argument_bytes, GUARD);
    hostile_caller(function);
    for (int number = 0; number < 32; number++) {
        if (KEPT_INTEGERS >> number & 1 && seen.integer[number] != before.integer[number])
            fail("integer register %d is not kept", number);
        if (KEPT_LOW_HALVES >> number & 1 && seen.vector[number][0] != before.vector[number][0])
            fail("vector register %d is not kept", number);
    }
    if (seen.arguments != before.arguments)
        fail("the stack pointer is not kept");
    if (memcmp(guard, before.arguments + argument_bytes, GUARD))
        fail("the caller's frame is not kept");
}

/* The hostile callee calls this, with 256 unused bytes below its return address. */
void on_call(void) {
    if ((uintptr_t)seen.arguments % 16)
        fail("the stack is not aligned at a call");
    if (seen.x87_depth)
        fail("the x87 stack is not empty at a call");
    fill_registers();
    for (int number = 0; number < 32; number++) {
        if (KEPT_INTEGERS >> number & 1)
            sent.integer[number] = seen.integer[number];
        if (KEPT_LOW_HALVES >> number & 1)
            sent.vector[number][0] = seen.vector[number][0];
    }
    fill_with_noise(seen.arguments - 256, 240);
    answer_call();
}

static void on_signal(int number) {
    fail("signal %d", number);
}

static void catch_signals(void) {
    static char signal_stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK | SA_NODEFER};
    int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGVTALRM};
    for (size_t index = 0; index < sizeof signals / sizeof *signals; index++)
        sigaction(signals[index], &action, NULL);
}

int main(void) {
    uint64_t state = 0;
    for (size_t index = 0; index < sizeof noise; index++)
        noise[index] = next_random(&state);
    catch_signals();
    for (void **volatile function = cases; *function; function++) {
        noise_offset = 0;
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = CPU_SECONDS}, NULL);
        if (sigsetjmp(next_case, 0))
            puts(line);
        else
            puts(run_case(*function));
    }
}

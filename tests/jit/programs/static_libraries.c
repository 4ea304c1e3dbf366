// What only libc_nonshared.a and libgcc.a have.
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include "check.h"

static volatile int steps;
static void before(void) { steps += 1; }
static void in_parent(void) { steps += 10; }
static void in_child(void) { steps += 20; }
static void leave(void) { _exit(steps); }
static void nothing(void) {}

void __stack_chk_fail_local(void);
void (*volatile on_smash)(void) = __stack_chk_fail_local;

#ifdef __aarch64__
int __aarch64_ldadd4_acq_rel(int value, volatile int *place);
#endif

int main(void) {
    CHECK(atexit(nothing) == 0 && at_quick_exit(leave) == 0);
    CHECK(pthread_atfork(before, in_parent, in_child) == 0);
    pid_t child = fork();
    if (child == 0) quick_exit(0);
    int status;
    // Other threads of the host may fork too.
    CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) >= 21 && steps >= 11);
#ifdef __x86_64__
    __builtin_cpu_init();
    CHECK(__builtin_cpu_supports("sse2"));
    CHECK(!__builtin_cpu_is("intel") || !__builtin_cpu_is("amd"));
    CHECK(!__builtin_cpu_supports("avx512vnni") || __builtin_cpu_supports("avx2"));
#else
    int count = 1;
    CHECK(__aarch64_ldadd4_acq_rel(2, &count) == 1 && count == 3);
#endif
    return 0;
}

// Each thread starts with the initial values, and may still use them in a key's destructor.
#include <pthread.h>
#include <stdint.h>
#include "check.h"

int shared;
_Thread_local int *pointer = &shared;
static _Thread_local long zeros[100];
_Alignas(4096) _Thread_local char aligned = 'a';
__attribute__((tls_model("initial-exec"))) _Thread_local double initial = 1.5;
__attribute__((tls_model("local-exec"))) _Thread_local short local = -2;

static pthread_key_t key;
static long seen_at_exit;

static void at_exit(void *unused) { seen_at_exit = zeros[99]; }

__attribute__((noinline)) static int use(void) {
    char *volatile address = &aligned;
    CHECK(pointer == &shared && zeros[99] == 0 && aligned == 'a' && initial == 1.5 && local == -2);
    CHECK((uintptr_t)address % 4096 == 0);
    pointer = 0, zeros[99] = 7, aligned = 'b', initial = 0, local = 0;
    return 0;
}

static void *run(void *unused) {
    pthread_setspecific(key, &key);
    return (void *)(intptr_t)use();
}

int main(void) {
    CHECK(use() == 0);
    CHECK(pthread_key_create(&key, at_exit) == 0);
    pthread_t thread;
    void *failure;
    CHECK(pthread_create(&thread, 0, run, 0) == 0 && pthread_join(thread, &failure) == 0);
    CHECK(!failure && seen_at_exit == 7 && aligned == 'b');
    return pthread_key_delete(key);
}

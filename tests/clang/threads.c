// Atomics of every width and operation under contention, and a copy of a variable for each thread.
#include <pthread.h>
#include <stdio.h>

enum { THREADS = 4, ROUNDS = 20001 };
#define ORDER __ATOMIC_SEQ_CST

static _Thread_local int own = 5;
static _Thread_local long zeros[3];
static unsigned char bytes;
static short halves;
static int words, flips, highest, lock;
static long longs, guarded;
static unsigned __int128 wide;
static _Atomic double real;

static void *work(void *argument) {
    int id = (long)argument;
    for (int round = 0; round < ROUNDS; round++) {
        __atomic_fetch_add(&bytes, 1, __ATOMIC_RELAXED);
        __atomic_fetch_sub(&halves, 1, __ATOMIC_RELEASE);
        __atomic_fetch_xor(&flips, 1 << id, __ATOMIC_ACQUIRE);
        __atomic_fetch_max(&highest, round + id, __ATOMIC_ACQ_REL);
        int seen = __atomic_load_n(&words, __ATOMIC_RELAXED);
        while (!__atomic_compare_exchange_n(&words, &seen, seen + 2, 1, ORDER, ORDER)) {}
        __atomic_fetch_add(&longs, 1L << 32, ORDER);
        __atomic_fetch_add(&wide, (unsigned __int128)1 << 63, ORDER);
        real += 0.5;
        while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE)) {}
        guarded++;
        __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
        own++, zeros[2] += id;
    }
    return (void *)(own + zeros[2]);
}

#define STEP(operation, value) \
    printf(" %lx", (long)__atomic_##operation(&cell[1], value, ORDER))
#define EACH_OPERATION(type) do { \
    static type cell[3] = {1, -6, 1}; \
    STEP(fetch_add, 9), STEP(fetch_sub, 20), STEP(fetch_and, 0x7e), STEP(fetch_or, 0x81); \
    STEP(fetch_xor, 0x33), STEP(fetch_nand, 0x5f), STEP(fetch_min, 3), STEP(fetch_max, -2); \
    STEP(exchange_n, -9); \
    type wrong = 4, right = -9; \
    int failed = __atomic_compare_exchange_n(&cell[1], &wrong, 1, 0, ORDER, ORDER); \
    int passed = __atomic_compare_exchange_n(&cell[1], &right, 2, 0, ORDER, ORDER); \
    __atomic_store_n(&cell[1], __atomic_load_n(&cell[1], ORDER) * 3, ORDER); \
    printf(" %d %d %lx %d\n", failed, passed, (long)wrong, (int)(cell[0] + cell[1] + cell[2])); \
} while (0)

int main(void) {
    pthread_t threads[THREADS];
    for (long id = 0; id < THREADS; id++) pthread_create(&threads[id], 0, work, (void *)id);
    for (int id = 0; id < THREADS; id++) {
        void *result;
        pthread_join(threads[id], &result);
        printf("%ld\n", (long)result);
    }
    printf("%d %d %d %d %d %d %lx\n", own, bytes, halves, words, flips, highest, longs);
    printf("%ld %g %ld\n", (long)(wide >> 63), real, guarded);
    EACH_OPERATION(signed char);
    EACH_OPERATION(unsigned short);
    EACH_OPERATION(int);
    EACH_OPERATION(unsigned long);
    EACH_OPERATION(__int128);
}

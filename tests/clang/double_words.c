// Atomic operations on 128 bits, which x86-64 does in place where it has `cmpxchg16b`.
#include <pthread.h>
#include <stdio.h>

#ifdef __x86_64__
#define WIDE __attribute__((target("cx16"), noinline))
#else
#define WIDE __attribute__((noinline))
#endif

typedef unsigned __int128 Wide;
static Wide cell;

WIDE static void *count(void *unused) {
    for (int round = 0; round < 10000; round++)
        __sync_fetch_and_add(&cell, (Wide)3 << 64 | 1);
    return unused;
}

WIDE static Wide swap_if(Wide *place, Wide expected, Wide replacement) {
    return __sync_val_compare_and_swap(place, expected, replacement);
}

static void show(Wide value) { printf("%lu %lu\n", (long)(value >> 64), (long)value); }

int main(void) {
    pthread_t other;
    pthread_create(&other, NULL, count, NULL);
    count(NULL);
    pthread_join(other, NULL);
    Wide total = cell;
    show(swap_if(&cell, (unsigned long)total, 0));
    show(swap_if(&cell, total, (Wide)5 << 64 | 6));
    show(cell);
}

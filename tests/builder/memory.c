// Calls what memory.rs builds.

#include <assert.h>
#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// `name` updates a `T` that holds `a` with `b`, and must leave `result`.
#define UPDATE(T, name, result)                                                                    \
    {                                                                                              \
        T name(T *, T);                                                                            \
        T place = a;                                                                               \
        assert(name(&place, b) == a);                                                              \
        assert(place == (T)(result));                                                              \
    }

#define ANY(T, t)                                                                                  \
    UPDATE(T, t##_Exchange, b)                                                                     \
    _Bool t##_swap(T *place, T *expected, T new);                                                   \
    T place = a, expected = b;                                                                     \
    assert(!t##_swap(&place, &expected, b) && expected == a && place == a);                        \
    assert(t##_swap(&place, &expected, b) && expected == a && place == b);

#define BITS(T, t) UPDATE(T, t##_And, a & b) UPDATE(T, t##_Or, a | b) UPDATE(T, t##_Xor, a ^ b)

#define NUMBER(T, t)                                                                               \
    ANY(T, t)                                                                                      \
    UPDATE(T, t##_Add, a + b)                                                                      \
    UPDATE(T, t##_Sub, a - b)                                                                      \
    UPDATE(T, t##_Min, a < b ? a : b)                                                              \
    UPDATE(T, t##_Max, a < b ? b : a)

#define INTEGER(T, t)                                                                              \
    {                                                                                              \
        T a = -100, b = 77;                                                                        \
        NUMBER(T, t) BITS(T, t) UPDATE(T, t##_Nand, ~(a & b))                                      \
    }

#define FLOAT(T, t)                                                                                \
    {                                                                                              \
        T a = 1.5, b = -4, t##_Minimum(T *, T), t##_Maximum(T *, T);                               \
        NUMBER(T, t) UPDATE(T, t##_Minimum, b) UPDATE(T, t##_Maximum, a)                           \
        b = NAN;                                                                                   \
        UPDATE(T, t##_Min, a)                                                                      \
        t##_Maximum(&a, b);                                                                        \
        assert(isnan(a));                                                                          \
    }

typedef void *pointer;

static void atomics(void) {
    INTEGER(int8_t, i8)
    INTEGER(uint16_t, u16)
    INTEGER(int32_t, i32)
    INTEGER(uint64_t, u64)
    INTEGER(__int128, i128)
    FLOAT(float, f32)
    FLOAT(double, f64)
    {
        _Bool a = 1, b = 0;
        ANY(_Bool, bool) BITS(_Bool, bool)
    }
    {
        pointer a = &a, b = 0;
        ANY(pointer, ptr)
    }
}

extern _Thread_local uint64_t mine;
_Thread_local uint64_t theirs = 7;
void count(uint64_t *shared, uint64_t times);

static void *count_often(void *shared) {
    count(shared, 100000);
    assert(mine == 100100 && theirs == 100007);
    return 0;
}

static void counters(void) {
    uint64_t shared[2] = {0, 0};
    pthread_t threads[4];
    for (int index = 0; index < 4; index++)
        pthread_create(&threads[index], 0, count_often, shared);
    for (int index = 0; index < 4; index++)
        pthread_join(threads[index], 0);
    assert(shared[0] == 0 && shared[1] == 400000 && mine == 100);
}

typedef void mover(int *to, const int *from, uint8_t mask, const int8_t *indices);
mover masked_load, masked_store, gather, scatter;

#define EXPECT(array, ...) assert(memcmp(array, (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__})) == 0)

static void masked(void) {
    long page = sysconf(_SC_PAGESIZE);
    char *memory = mmap(0, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(mprotect(memory + page, page, PROT_NONE) == 0);
    // Nothing is mapped after its three numbers.
    int *last = (int *)(memory + page) - 3;
    const int numbers[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    const int8_t indices[8] = {2, 100, -1, 0, 2, 100, 100, 1};
    int lanes[8];

    masked_store(last, numbers, 0x05, indices);
    EXPECT(last, 1, 0, 3);
    masked_load(lanes, last, 0x06, indices);
    EXPECT(lanes, -1, 0, 3, -1, -1, -1, -1, -1);
    scatter(last, numbers, 0x95, indices);
    EXPECT(last - 1, 3, 1, 8, 5);
    gather(lanes, last, 0x8d, indices);
    EXPECT(lanes, 5, -1, 3, 1, -1, -1, -1, 8);
}

void allocate_often(uint64_t rounds);
void frame(void *words[3]);
static int inspected;

void inspect(const uint8_t *bytes, uint64_t size) {
    assert((uintptr_t)bytes % 256 == 0);
    assert(bytes[0] == (uint8_t)size && bytes[size - 1] == (uint8_t)size);
    inspected++;
}

__attribute__((noinline)) static void stack(void) {
    // Together they are larger than the stack.
    allocate_often(300);
    assert(inspected == 300);
    void *words[3];
    frame(words);
    assert(words[0] == __builtin_frame_address(0) && words[1] == words[2]);
    assert((uintptr_t)words[2] - (uintptr_t)stack < 500);
}

int main(void) {
    atomics();
    counters();
    masked();
    stack();
    puts("done");
}

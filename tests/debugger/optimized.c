/* Each function keeps its variables in another way. `mark` is where the debugger stops. */

struct Pair { int low; double high; };

volatile long sink;
volatile int narrow_sink;
int plain;

__attribute__((noinline)) void mark(void) { sink = 0; }

__attribute__((weak)) void fill(int *numbers, int first) {
    for (int index = 0; index < 8; index++) numbers[index] = first + index;
}

/* The callee overwrites the register of `lost`. */
__attribute__((noinline)) void overwritten(long lost, long kept) {
    sink = lost;
    mark();
    sink = kept;
}

__attribute__((noinline)) void unused(int ignored, int b, int c, int d, int e, int f, long last) {
    sink = b;
}

__attribute__((noinline)) void computed(int base) {
    int shifted = base >> 2;
    _Bool is_small = base < 0;
    long widened = base;
    double half = 0.5;
    mark();
    narrow_sink = base;
}

__attribute__((noinline)) void pieces(long first, long second) {
    __int128 wide = (__int128)first * second;
    struct Pair pair = {first, second};
    mark();
    sink = wide >> 64;
    sink = wide;
    sink = pair.low + pair.high;
}

static inline void inner(int depth) {
    int doubled = 2 * depth;
    mark();
    sink = doubled + depth;
}

__attribute__((noinline)) void inlined(int depth) {
    inner(depth + 1);
    sink = depth;
}

__attribute__((noinline)) void shared(int first) {
    {
        int early[8];
        fill(early, first);
        mark();
    }
    int late[8];
    fill(late, 2 * first);
    mark();
    sink = late[1];
}

/* The inner one has no value, and must still hide the outer one. */
__attribute__((noinline)) void hidden(int name) {
    {
        int name = sink;
        mark();
    }
    sink = name;
}

__attribute__((noinline, force_align_arg_pointer)) void aligned(int first) {
    _Alignas(64) int numbers[8];
    fill(numbers, first);
    mark();
    sink = numbers[2];
}

/* The store of 1 is dead. */
__attribute__((noinline)) void stale(int first) {
    int numbers[8];
    fill(numbers, first);
    numbers[0] = 1;
    plain = first;
    numbers[0] = 2;
    fill(numbers + first - 40, numbers[0]);
}

int main(int count, char **words) {
    overwritten(count + 10, count + 20);
    unused(count + 30, 2, 3, 4, 5, 6, count + 70);
    computed(-8 * count);
    pieces(count + 2, -(1L << 62) * count);
    inlined(count + 3);
    shared(count + 9);
    hidden(count + 6);
    aligned(count + 4);
    stale(count + 39);
    return 0;
}

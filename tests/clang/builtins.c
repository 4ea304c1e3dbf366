// setjmp, frame and return addresses, rounding modes, distances of labels, and masks as integers.
#include <fenv.h>
#include <float.h>
#include <setjmp.h>
#include <stdio.h>

#define APART __attribute__((noinline))

static jmp_buf target;
static volatile long one = 1;

APART void leave(long sum) { longjmp(target, sum); }

// The values from before `setjmp` must outlast all those that are spilled after it.
APART long returns_twice(void) {
    long a = one, b = one * 2, c = one * 3, d = one * 4, e = one * 5, f = one * 6, g = one * 7;
    long h = one * 8, i = one * 9, j = one * 10, k = one * 11, l = one * 12;
    int code = setjmp(target);
    if (code) return code + a * b + c * d + e * f + g * h + i * j + k * l;
    long m = one, n = one, o = one, p = one, q = one, r = one, s = one, t = one, u = one, v = one;
    long w = one, x = one, y = one, z = one;
    puts("once");
    leave(m * n + o * p + q * r + s * t + u * v + w * x + y * z);
    return 0;
}

#ifdef __x86_64__
static void *buffer[5];
APART void leave_quickly(void) { __builtin_longjmp(buffer, 1); }
APART long lands(long kept) {
    if (!__builtin_setjmp(buffer)) leave_quickly();
    return kept;
}
#else
#define lands(kept) kept
#endif

APART int by_distance(int index) {
    static const int distances[] = {&&second - &&first, 0};
    goto *(&&first + distances[index]);
first:
    return 1;
second:
    return 2;
}

APART void *caller(void) { return __builtin_return_address(0); }
#ifdef __aarch64__
// Only there does clang ask for frame pointers at every level.
APART void *outer_caller(void) { return __builtin_return_address(1); }
#else
#define outer_caller() __builtin_return_address(0)
#endif
APART char *through(void) { return (char *)outer_caller() + one; }
APART void *outer_frame(void) { return __builtin_frame_address(1); }

#define MASK(type, lanes, bits) do { \
    typedef type Vector __attribute__((ext_vector_type(lanes))); \
    typedef _Bool Mask __attribute__((ext_vector_type(lanes))); \
    Vector vector; \
    for (int lane = 0; lane < lanes; lane++) vector[lane] = (lane * lane + one) % 5 - 2; \
    Mask masks[] = {__builtin_convertvector(vector < 0, Mask), __builtin_convertvector(vector == 0, Mask)}; \
    printf("%lx %lx\n", (long)*(bits *)&masks[0], (long)*(bits *)&masks[1]); \
} while (0)

int main(void) {
    printf("%ld\n", returns_twice());
    printf("%ld %d %d\n", lands(one * 5), by_distance(one), by_distance(!one));
    int modes[] = {FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD, FE_TONEAREST};
    for (int index = 0; index < 4; index++) fesetround(modes[index]), printf("%d ", FLT_ROUNDS);
    unsigned long distance = ((char *)caller() - (char *)main) | (through() - (char *)main);
    printf("%d %d\n", distance < 4096, outer_frame() == __builtin_frame_address(0));
    MASK(signed char, 8, unsigned char);
    MASK(signed char, 16, unsigned short);
    MASK(signed char, 64, unsigned long);
    MASK(short, 8, unsigned char);
    MASK(float, 8, unsigned char);
    MASK(long, 16, unsigned short);
}

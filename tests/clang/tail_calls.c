// Each chain of calls is far deeper than the stack, so it ends only if every call is a jump.
#include <stdio.h>

#define APART __attribute__((noinline))
#define MUST __attribute__((musttail))
#ifdef __OPTIMIZE__
#define MAY
#else
#define MAY MUST
#endif

enum { DEPTH = 3000001 };
struct Large { long words[5]; };

APART _Bool is_odd(long n);
APART _Bool is_even(long n) { if (!n) return 1; MAY return is_odd(n - 1); }
APART _Bool is_odd(long n) { if (!n) return 0; MAY return is_even(n - 1); }

#define TEN long n, long a, long b, long c, long d, long e, long f, long g, long h, long i
long (*volatile next)(TEN);
APART long rotate(TEN) {
    if (!n) return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i;
    MUST return next(n - 1, i, a, b, c, d, e, f, g, h);
}

APART struct Large down(long n);
APART struct Large up(long n) { if (!n) return (struct Large){1, 2, 3, 4, 5}; MUST return down(n - 1); }
APART struct Large down(long n) { MUST return up(n); }

APART long double halve(long n, double x);
APART long double twice(long n, double x) { if (!n) return x; MAY return halve(n - 1, x * 2); }
APART long double halve(long n, double x) { MAY return twice(n, x / 2 + 1); }

// The callee does not extend its result as the caller must, and reads the caller's frame.
APART signed char narrow(int x) { return x; }
APART unsigned char widen(int x) { return narrow(x); }
APART int peek(volatile int *place) { volatile int filler[8] = {0}; return *place + filler[7]; }
APART int lend(int x) { volatile int place = x; return peek(&place); }

int main(void) {
    next = rotate;
    printf("%d %ld\n", is_even(DEPTH), rotate(DEPTH, 1, 2, 3, 4, 5, 6, 7, 8, 9));
    printf("%ld %.1Lf %d %d\n", up(DEPTH).words[4], twice(DEPTH, 0.5), widen(-1), lend(42));
}

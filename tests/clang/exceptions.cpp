// Catches, cleanups, and values of every kind that live across or come from an invoke.
#include <cstdio>

#define APART __attribute__((noinline))

struct Guard {
    int id;
    ~Guard() { printf("drop %d\n", id); }
};
struct Base { int code; };
struct Derived : Base {};
struct Pair { long first, second; };

volatile int kind;

APART void raise() {
    switch (kind) {
    case 1: throw 7;
    case 2: throw Derived{{9}};
    case 3: throw 2.5;
    case 4: throw "text";
    }
}

template <class T> APART T checked(T value) {
    raise();
    return value;
}

APART void layer(int depth) {
    Guard guard{depth};
    if (depth) layer(depth - 1); else raise();
}

APART long many(long a, double x) {
    long b = a * 3, c = a * 5, d = a * 7, e = a * 11, f = a * 13, g = a * 17, h = a * 19, step = 0;
    try {
        step = checked(1L) + a;
        x += checked(0.5);
        step += checked<long double>(3.25) * 4;
        step += checked<__int128>((__int128)5 << 64) >> 64;
        step += checked(Pair{20, 30}).second + checked<signed char>(-1);
        kind = 1;
        step += checked(100);
    } catch (int code) {
        step += 1000 * code;
    }
    return step + b * c + d * e + f * g + h + (long)(x * 2);
}

APART void rethrows() {
    try {
        layer(1);
    } catch (...) {
        puts("again");
        throw;
    }
}

int main() {
    for (int round = 0; round < 5; round++) {
        kind = round;
        try {
            rethrows();
            puts("returned");
        } catch (int value) {
            printf("int %d\n", value);
        } catch (const Base &base) {
            printf("base %d\n", base.code);
        } catch (double value) {
            printf("double %g\n", value);
        } catch (...) {
            puts("other");
        }
    }
    for (int round = 0; round < 2; round++) {
        kind = round;
        printf("%ld\n", many(round + 2, 1.5));
    }
}

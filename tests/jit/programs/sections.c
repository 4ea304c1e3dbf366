// The bounds of named sections, and an ifunc that a constructor calls.
#include "check.h"

__attribute__((section("primes"), used)) static const int two = 2, three = 3;
__attribute__((section("primes"), used)) static const int five = 5;
extern const int __start_primes[], __stop_primes[];
__attribute__((weak)) extern const int __start_absent[];

static int product(void) {
    int result = 1;
    for (const int *prime = __start_primes; prime < __stop_primes; prime++) result *= *prime;
    return result;
}

static void *choose(void) { return product; }
int chosen(void) __attribute__((ifunc("choose")));

static int early;
__attribute__((constructor)) static void start(void) { early = chosen(); }

int main(void) {
    CHECK(early == 30 && chosen() == 30 && !__start_absent);
    return 0;
}

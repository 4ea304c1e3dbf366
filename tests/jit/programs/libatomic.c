// Atomics that are too wide for instructions.
#include "check.h"

struct Triple { long a, b, c; };
_Atomic struct Triple triple;
__int128 wide;

int main(void) {
    triple = (struct Triple){1, 2, 3};
    struct Triple copy = triple;
    CHECK(copy.c == 3);
    CHECK(__atomic_fetch_add(&wide, (__int128)1 << 100, __ATOMIC_SEQ_CST) == 0);
    CHECK(__atomic_load_n(&wide, __ATOMIC_SEQ_CST) >> 100 == 1);
    return 0;
}

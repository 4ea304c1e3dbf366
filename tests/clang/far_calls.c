// Calls and jumps between functions that lie too far apart for one instruction, and some that do not.
// Only for riscv64.
#include <stdio.h>

#define APART __attribute__((noinline))
#define FAR __attribute__((noinline, aligned(1 << 20)))

static volatile int one = 1;
int last(int x);

APART int first(int x) { return x > 100 ? x : last(x * 3); }
APART int second(int x) { return first(x + one) + 1; }
FAR int middle(int x) { return second(x) + first(x) + last(x); }
FAR int last(int x) { return first(x + one); }

int main(void) { printf("%d\n", middle(one)); }

// Which registers a function changes, as assembly sees that. x20 and x27 are reserved.
#include <stdio.h>

register long counter asm("x20");

static volatile long inputs[30] = {1, 2, 3, [29] = 4};

#define TEN(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7) F(n##8) F(n##9)
#define LOAD(n) long v##n = inputs[n % 30];
#define ADD(n) +v##n *inputs[1]
#define OPERAND(n) , "r"(v##n)

// Has more values than there are registers when it looks at x27.
__attribute__((noinline)) long busy(long *seen) {
    TEN(LOAD, 3) TEN(LOAD, 4) TEN(LOAD, 5)
    asm volatile("str x27, [%0]" : : "r"(seen) TEN(OPERAND, 3) TEN(OPERAND, 4) : "memory");
    counter += 5;
    return TEN(ADD, 3) TEN(ADD, 4) TEN(ADD, 5);
}

__attribute__((zero_call_used_regs("all-gpr"))) long clears(long *seen) { return busy(seen) + 1; }

// Calls `clears` with 100 in x20 and 27 in x27. Stores x0, all of x1 to x18 in one, and x20.
void observe(long *seen, long *after);
asm(".text; observe: stp x19, x30, [sp, -32]!; stp x20, x27, [sp, 16]\n"
    "mov x19, x1; mov x20, 100; mov x27, 27; bl clears\n"
    ".irp n, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18; orr x1, x1, x\\n; .endr\n"
    "stp x0, x1, [x19]; str x20, [x19, 16]\n"
    "ldp x20, x27, [sp, 16]; ldp x19, x30, [sp], 32; ret");

int main(void) {
    long seen, after[3];
    observe(&seen, after);
    printf("%ld %ld %ld %ld\n", seen, after[0], after[1], after[2]);
}

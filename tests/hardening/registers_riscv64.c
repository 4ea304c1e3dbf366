// A function leaves reserved registers alone, as assembly sees that. x20 and x27 are reserved.
#include <stdio.h>

register long counter asm("s4");

static volatile long inputs[20] = {1, 2, 3, [19] = 4};

#define EACH(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11) F(12) F(13) F(14) F(15) \
    F(16) F(17) F(18) F(19)
#define LOAD(n) long early##n = inputs[n], late##n = inputs[n];
#define ADD(n) +early##n *late##n

// Has more values than there are registers when it looks at x27.
long busy(long *seen) {
    EACH(LOAD)
    asm volatile("sd x27, 0(%0)" : : "r"(seen) : "memory");
    counter += 5;
    return EACH(ADD);
}

// Calls `busy` with 100 in x20 and 27 in x27, and adds x20 to its result.
long observe(long *seen);
asm(".text; observe: addi sp, sp, -32; sd ra, 0(sp); sd x20, 8(sp); sd x27, 16(sp)\n"
    "li x20, 100; li x27, 27; call busy; add a0, a0, x20\n"
    "ld ra, 0(sp); ld x20, 8(sp); ld x27, 16(sp); addi sp, sp, 32; ret");

int main(void) {
    long seen, sum = observe(&seen);
    printf("%ld %ld\n", seen, sum);
}

#include "shared.h"

thread_local int exported = 20;
static thread_local int hidden = 100;

extern "C" {
int bump() { return counter()++, calls++, exported++, ++hidden + !Registry<int>::size; }
int also_bump() __attribute__((alias("bump")));
__attribute__((weak)) int replaceable() { return 1; }

static int fast() { return 64; }
void *choose() { return (void *)fast; }
int chosen() __attribute__((ifunc("choose")));
}

const char *greeting() { return "hello"; }
void fail() { throw Failure{replaceable()}; }

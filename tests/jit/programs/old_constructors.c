// A linker runs `.ctors` backwards, and counts its priorities down. It also aligns what has no size.

#include "check.h"

static volatile int order;
static void first(void) { order = 10 * order + 1; }
static void third(void) { order = 10 * order + 3; }
static void fourth(void) { order = 10 * order + 4; }
__attribute__((constructor(300))) static void second(void) { order = 10 * order + 2; }

__attribute__((section(".ctors.65335"), used, aligned(8))) static void (*const early)(void) = first;
__attribute__((section(".ctors"), used, aligned(8))) static void (*const late[])(void) = {fourth, third};

__attribute__((section("nothing"), aligned(4096))) const char empty[0] = {};

int main(void) {
    const char *volatile address = empty;
    CHECK(order == 1234);
    CHECK((unsigned long)address % 4096 == 0);
    return 0;
}

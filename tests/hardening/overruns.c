// Fills the local that the first argument names: just that, or 48 bytes more.
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile size_t excess;

APART static void fill(void *start, size_t size) {
    volatile char *bytes = start;
    for (size_t i = 0; i < size + excess; i++) bytes[i] = 'A';
}

APART static void array(void) {
    char buffer[24];
    fill(buffer, sizeof buffer);
}

APART static void scalar(void) {
    int number;
    fill(&number, sizeof number);
}

// The overrun must get past the frame's other slots and spills.
APART static void dynamic(size_t size) {
    fill(__builtin_alloca(size), size + excess * 4);
}

APART static void far(void) {
    char buffer[70000];
    fill(buffer, sizeof buffer);
}

APART static int next(void) { return excess; }

APART static int tail(void) {
    {
        char buffer[24];
        fill(buffer, sizeof buffer);
    }
    __attribute__((musttail)) return next();
}

int main(int count, char **arguments) {
    excess = strcmp(arguments[2], "overrun") == 0 ? 48 : 0;
    if (strcmp(arguments[1], "array") == 0) array();
    if (strcmp(arguments[1], "scalar") == 0) scalar();
    if (strcmp(arguments[1], "dynamic") == 0) dynamic(count * 16);
    if (strcmp(arguments[1], "far") == 0) far();
    if (strcmp(arguments[1], "tail") == 0) tail();
    puts("returned");
    fflush(stdout);
    _exit(0);
}

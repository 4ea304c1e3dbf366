// Frames whose stack pointer is rounded down.
#include <stdint.h>
#include <stdio.h>

#define APART __attribute__((noinline))

typedef struct { _Alignas(64) long first; long rest[9]; } Wide;

APART static int misalignment(const volatile void *address, int align) {
    const volatile void *volatile hidden = address;
    return (uintptr_t)hidden % align;
}

APART long take(int a, int b, int c, int d, int e, int f, int g, Wide wide, int h) {
    return misalignment(&wide, 64) + g + wide.first + wide.rest[8] + h;
}

APART long pass(int size) {
    char buffer[size];
    Wide wide = {100, {[8] = 2000}};
    return take(1, 2, 3, 4, 5, 6, 7, wide, 30) + misalignment(buffer, 16);
}

#ifdef __x86_64__
#define REALIGNS __attribute__((force_align_arg_pointer))
// Calls with the stack 8 bytes off.
long call_astray(long (*function)(int), int size);
asm(".text; call_astray: mov %rdi, %rax; mov %esi, %edi; call *%rax; ret");
#else
#define REALIGNS
static long call_astray(long (*function)(int), int size) { return function(size); }
#endif

REALIGNS long fixed(int size) {
    _Alignas(16) volatile char slot[16] = {size};
    return misalignment(slot, 16) + slot[0];
}

REALIGNS long moving(int size) {
    _Alignas(16) volatile char slot[16] = {size};
    char buffer[size];
    return misalignment(slot, 16) + misalignment(buffer, 16) + pass(size) + slot[0];
}

int main(void) {
    for (int size = 1; size < 64; size += 16)
        printf("%ld %ld %ld\n", pass(size), call_astray(fixed, size), call_astray(moving, size));
}

// Each kind of frame, for `stepper.c`.
#define APART __attribute__((noinline))
#define USE(memory) __asm__ volatile("" : : "r"(memory) : "memory")
#define OVERWRITE_REGISTERS() __asm__ volatile( \
    "mov $-1, %%rsi; mov $-1, %%rdi; mov $-1, %%r12; mov $-1, %%r15\n" \
    "pxor %%xmm6, %%xmm6; pxor %%xmm10, %%xmm10; pxor %%xmm15, %%xmm15" \
    : : : "rsi", "rdi", "r12", "r15", "xmm6", "xmm10", "xmm15")

APART static int leaf(int x) { return x + 1; }
static int (*volatile pointer)(int) = leaf;

#define FRAME(name, declarations) APART static int name(int x) { \
    declarations; \
    USE(bytes); \
    OVERWRITE_REGISTERS(); \
    return pointer(x) + bytes[0]; \
}
FRAME(small, char bytes[8])
FRAME(medium, char bytes[400])
FRAME(large, char bytes[9000])
FRAME(dynamic, char bytes[x * 5000])
FRAME(aligned, _Alignas(64) char bytes[64])
__attribute__((force_align_arg_pointer)) FRAME(realigned, char bytes[x])

APART static int saving_leaf(int x) {
    OVERWRITE_REGISTERS();
    return x;
}

APART static int bare_dynamic(int x) {
    char bytes[x];
    USE(bytes);
    return x;
}

// Elsewhere, the early return would come before the prologue.
APART static int early_return(int x) {
    if (x == 0) return 0;
    return early_return(x - 1) * pointer(x);
}

APART static int jumping(int x) {
    OVERWRITE_REGISTERS();
    __attribute__((musttail)) return leaf(pointer(x));
}

APART static int jumping_indirectly(int x) {
    OVERWRITE_REGISTERS();
    __attribute__((musttail)) return pointer(pointer(x));
}

APART static int switching(int x) {
    OVERWRITE_REGISTERS();
    switch (x) {
    case 0: return pointer(5) + 1;
    case 1: return pointer(6) * 3;
    case 2: return pointer(7) - 9;
    case 3: return pointer(8) ^ 5;
    case 4: return pointer(9) | 2;
    default: return 0;
    }
}

int (*const functions[])(int) = {
    leaf, small, medium, large, dynamic, aligned, realigned, saving_leaf, bare_dynamic, early_return,
    jumping, jumping_indirectly, switching, 0};

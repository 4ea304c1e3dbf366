// Exceptions through each kind of frame. The catcher keeps values in all callee-saved registers, and each
// frame on the way overwrites those, so wrong unwind tables change what it prints.
extern "C" int printf(const char *, ...);

struct Base { int code; };
struct Derived : Base {};
void use(void *);
[[noreturn]] void raise(int code);

#ifdef __aarch64__
#define OVERWRITE_REGISTERS() __asm__ volatile( \
    "mov x19, -1\n mov x22, -1\n mov x25, -1\n mov x28, -1\n movi d8, 0\n movi d11, 0\n movi d15, 0" \
    : : : "x19", "x22", "x25", "x28", "d8", "d11", "d15")
#else
#define OVERWRITE_REGISTERS() __asm__ volatile( \
    "mov $-1, %%rsi; mov $-1, %%rdi; mov $-1, %%r12; mov $-1, %%r14; mov $-1, %%r15\n" \
    "pxor %%xmm6, %%xmm6; pxor %%xmm7, %%xmm7; pxor %%xmm9, %%xmm9; pxor %%xmm15, %%xmm15" \
    : : : "rsi", "rdi", "r12", "r14", "r15", "xmm6", "xmm7", "xmm9", "xmm15")
#endif

#ifdef SECOND
void use(void *memory) { __asm__ volatile("" : : "r"(memory) : "memory"); }

void raise(int code) {
    OVERWRITE_REGISTERS();
    if (code % 2) throw Derived{{code}};
    throw code;
}
#else
#define APART __attribute__((noinline))

struct Noisy {
    int number;
    ~Noisy() { printf("drop %d\n", number); }
};

namespace {
struct Local {};
}

APART static void ends_in_call(int code) {
    OVERWRITE_REGISTERS();
    raise(code);
}

#define FRAME(name, declarations) APART static void name(int code) { \
    declarations; \
    use(bytes); \
    OVERWRITE_REGISTERS(); \
    if (code) ends_in_call(code); \
    use(bytes); \
}
FRAME(small, char bytes[8])
FRAME(large, char bytes[70000])
FRAME(huge, char bytes[1100000])
FRAME(dynamic, char bytes[code * 3000 + 1])
FRAME(aligned, alignas(128) char bytes[300])
FRAME(cleaning, Noisy noisy{code}; char bytes[code + 400])

// Its call is the last thing before its epilogue.
APART static void ends_in_try(int code) {
    try {
        small(code);
    } catch (...) {
        printf("again\n");
        throw;
    }
}

APART static void throws_local(int) {
    OVERWRITE_REGISTERS();
    throw Local();
}

static volatile long long integer = 1000;
static volatile double real = 0.5;

APART static void attempt(void (*function)(int), int code) {
    long long a = integer, b = integer + 1, c = integer + 2, d = integer + 3, e = integer + 4;
    long long f = integer + 5, g = integer + 6, h = integer + 7, i = integer + 8, j = integer + 9;
    double p = real, q = real + 1, r = real + 2, s = real + 3, t = real + 4;
    double u = real + 5, v = real + 6, w = real + 7, x = real + 8, y = real + 9;
    try {
        function(code);
    } catch (int code) {
        printf("int %d\n", code);
    } catch (const Base &base) {
        printf("base %d\n", base.code);
    } catch (Local) {
        printf("local\n");
    }
    printf("%lld %lld %lld %lld %lld %lld %lld %lld %lld %lld\n", a, b, c, d, e, f, g, h, i, j);
    printf("%.1f %.1f %.1f %.1f %.1f %.1f %.1f %.1f %.1f %.1f\n", p, q, r, s, t, u, v, w, x, y);
}

int main() {
    void (*volatile functions[])(int) = {
        small, large, huge, dynamic, aligned, cleaning, ends_in_try, throws_local, raise};
    int code = 0;
    for (auto function : functions) attempt(function, ++code);
}
#endif

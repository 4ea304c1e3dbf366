// Operations that call a library, unnamed arguments, and frames that need more than the usual.
int printf(const char *, ...);

typedef unsigned __int128 Wide;
struct Large { long long words[10]; };
typedef double OneLane __attribute__((vector_size(8)));
void use(void *);
double subtract_lanes(OneLane, ...);
int format(char *buffer, const char *text, __builtin_va_list);
#define EIGHT int a, int b, int c, int d, int e, int f, int g, int h
int odd_widths(EIGHT, _BitInt(7), char, _BitInt(12), char);

#ifdef __APPLE__
int _setjmp(void *) __attribute__((returns_twice));
void _longjmp(void *, int) __attribute__((noreturn));
#define SET_JUMP(buffer) _setjmp(buffer)
#define LONG_JUMP _longjmp
#else
// On Windows, `longjmp` unwinds to the frame that `setjmp` was told of.
void longjmp(void *, int) __attribute__((noreturn));
int set_jump(void *, void *) __asm__("_setjmp") __attribute__((returns_twice));
#define SET_JUMP(buffer) set_jump(buffer, __builtin_frame_address(0))
#define LONG_JUMP longjmp
#endif

#ifdef SECOND
void use(void *memory) { __asm__ volatile("" : : "r"(memory) : "memory"); }

int odd_widths(EIGHT, _BitInt(7) i, char j, _BitInt(12) k, char l) { return ((i * 10 + j) * 10 + k) * 10 + l; }

double subtract_lanes(OneLane first, ...) {
    __builtin_va_list list;
    __builtin_va_start(list, first);
    OneLane second = __builtin_va_arg(list, OneLane);
    __builtin_va_end(list);
    return first[0] - second[0];
}

int format(char *buffer, const char *text, __builtin_va_list list) {
#ifdef _WIN32
    int _vsnprintf(char *, unsigned long long, const char *, __builtin_va_list);
    return _vsnprintf(buffer, 100, text, list);
#else
    int vsnprintf(char *, unsigned long, const char *, __builtin_va_list);
    return vsnprintf(buffer, 100, text, list);
#endif
}
#else
#define APART __attribute__((noinline))

APART static void say(const char *text, ...) {
    char buffer[100];
    __builtin_va_list list;
    __builtin_va_start(list, text);
    format(buffer, text, list);
    printf("%s\n", buffer);
}

static void show(Wide value) {
    printf("%llx %llx\n", (unsigned long long)(value >> 64), (unsigned long long)value);
}

static void arithmetic(void) {
    volatile Wide big = (Wide)0x123456789abcdef << 64 | 0xfedcba987654321, divisor = (Wide)77 << 60;
    volatile double real = -1.5e25, tie = 2.5;
    volatile long double extended = 1e22L;
    show(big * big >> 3);
    // clang's own code for these needs more than Microsoft's libraries.
#ifndef _MSC_VER
    show(big / divisor);
    show(-(__int128)big % (__int128)divisor);
    show((__int128)real);
    show((__int128)extended);
    printf("%.0f %.0f\n", (double)big / 1e20, (double)((long double)-(__int128)big / 1e20));
    printf("%d\n", (int)__builtin_fmodl(extended, 977));
#endif
#ifdef __MINGW32__
    // A `long` has 32 bits.
    printf("%ld %lld\n", __builtin_lround(-tie), __builtin_llrintl(extended / 1e10L));
#endif
#ifdef _WIN32
    volatile int exponent = 3;
    printf("%.3f %.3f\n", __builtin_powi(tie, exponent), __builtin_powif(-tie, exponent));
#endif
    printf("%.1f\n", __builtin_fmod(tie, 2));
}

APART static int large_frame(int index) {
    char bytes[300000];
    bytes[0] = 1;
    bytes[index] = 2;
    use(bytes);
    return bytes[0] + bytes[index];
}

APART static int dynamic_frame(int size) {
    _Alignas(64) char aligned[64];
    char bytes[size];
    bytes[0] = 3;
    use(bytes);
    use(aligned);
    return bytes[0] + (int)((unsigned long long)aligned % 64);
}

static _Alignas(16) char buffer[512];

APART static void jump(int depth, double kept) {
    if (depth == 0) LONG_JUMP(buffer, 5);
    jump(depth - 1, kept + 1);
    printf("%f\n", kept);
}

#define JUMPER(name, bytes) APART static int name(int size) { \
    char locals[bytes]; \
    use(locals); \
    int result = SET_JUMP(buffer); \
    if (!result) jump(3, size); \
    return result; \
}
JUMPER(small_jumper, 8)
JUMPER(large_jumper, 5000)
JUMPER(dynamic_jumper, size)

#ifdef __x86_64__
static void *builtin_buffer[5];
APART static void builtin_jump(void) { __builtin_longjmp(builtin_buffer, 1); }

APART static int builtin_jumper(int size) {
#if defined _WIN32 && defined BY_CLANG
    // clang's own code for this crashes.
    return 7;
#endif
    volatile char locals[size];
    volatile int kept = 6;
    if (!__builtin_setjmp(builtin_buffer)) builtin_jump();
    return kept + (locals[0] = 1);
}

APART __attribute__((sysv_abi)) long long foreign(int a, double b, int c, int d, int e, int f, struct Large large) {
    use(&large);
    return a + b + c + d + e + f + large.words[9];
}
#endif

APART static int returns_to_caller(void) {
    char *address = __builtin_return_address(0);
    int main(void);
    return address > (char *)main && address < (char *)main + 10000;
}

int main(void) {
    volatile int size = 20000;
    say("%d %.2f %s %lld %.2f %d %d %d %.2f", 1, 2.5, "three", 4ll << 40, 5.5, 6, 7, 8, 9.5);
    printf("%.2f\n", subtract_lanes((OneLane){7.5}, (OneLane){2.25}));
    printf("%d\n", odd_widths(0, 0, 0, 0, 0, 0, 0, 0, -1, 2, -3, 4));
    arithmetic();
    printf("%d %d\n", large_frame(size), dynamic_frame(size));
    printf("%d %d %d\n", small_jumper(size), large_jumper(size), dynamic_jumper(size));
#ifdef __x86_64__
    printf("%d %lld\n", builtin_jumper(size), foreign(size, 2, 3, 4, 5, 6, (struct Large){.words[9] = 7}));
#endif
    printf("%d\n", returns_to_caller());
}
#endif

// Calls what `builder.rs` defines.
struct Trap { int start; unsigned short size, code; };

#ifdef __APPLE__
#define START(table, section) __asm__("section$start$__TEXT$" section)
#define STOP(table, section) __asm__("section$end$__TEXT$" section)
#else
#define START(table, section) __asm__("__start_" table)
#define STOP(table, section) __asm__("__stop_" table)
#endif

extern "C" {
int printf(const char *, ...);
int vsnprintf(char *, unsigned long, const char *, __builtin_va_list);
int _vsnprintf(char *, unsigned long long, const char *, __builtin_va_list);

extern const Trap first_trap[] START("legato_traps", "__legato_traps");
extern const Trap last_trap[] STOP("legato_traps", "__legato_traps");
extern const int first_map[] START("legato_stack_maps", "__legato_maps");
extern const int last_map[] STOP("legato_stack_maps", "__legato_maps");

extern const int third_number, distance_to_second;
long long sum_by_jumps(long long, long long);
int count();
void say(const char *, ...);
void *guarded(void *, int);
__int128 divide(__int128, __int128), widen(double);
double round_to_even(double), approximate(__int128), through_quad(double);
void fail(long long), attempt(void (*)(long long), long long);

void print_list(const char *format, __builtin_va_list list) {
    char buffer[100];
#ifdef _WIN32
    _vsnprintf(buffer, sizeof buffer, format, list);
#else
    vsnprintf(buffer, sizeof buffer, format, list);
#endif
    printf("%s\n", buffer);
}

static char *return_address;
void collect() { return_address = (char *)__builtin_return_address(0); }
}

static const char *target_of(const int *distance) { return (const char *)distance + *distance; }

static void print_tables() {
    guarded(0, 0);
    int least = 100, most = 0;
    for (const Trap *trap = first_trap; trap < last_trap; trap++) {
        long long offset = target_of(&trap->start) - (char *)guarded;
        if (offset <= 0 || offset > 200) printf("a trap lies elsewhere\n");
        if (trap->code < least) least = trap->code;
        if (trap->code > most) most = trap->code;
    }
    int maps = 0, roots = 0;
    for (const int *map = first_map; map < last_map; map += 2 + map[1]) {
        maps++;
        if (target_of(map) == return_address) roots = map[1];
    }
    printf("traps: %d %d, stack maps: %d with %d\n", least, most, maps, roots);
}

int main() {
    printf("tail calls: %lld\n", sum_by_jumps(100000, 8));
    int first = count();
    int second = *(const int *)target_of(&distance_to_second);
    printf("symbols: %d %s %d %d %d\n", third_number, (char *)count - 7, second, first, count());
    print_tables();
    say("list: %d %.2f %s", 1, 2.5, "three");
    __int128 quotient = divide(~((unsigned __int128)1 << 127), 3);
    printf("quotient: %llx %llx\n", (long long)(quotient >> 64), (long long)quotient);
    printf("rounded:");
    const double values[] = {2.5, 3.5, 0.5, -1.5, 2.6};
    for (double value : values) printf(" %d", (int)round_to_even(value));
    printf("\nconverted: %g\n", approximate(widen(-1e25)));
#ifndef _MSC_VER
    attempt(fail, 1);
    try {
        attempt([](long long number) { throw number; }, 2);
    } catch (long long number) {
        printf("C++ caught %lld\n", number);
    }
#endif
#ifdef __MINGW32__
    printf("quad: %.2f\n", through_quad(0.25));
#endif
}

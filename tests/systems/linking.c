// What an object tells the linker and the loader: bindings, sections, thread-local variables, and the
// order of constructors.
int printf(const char *, ...);

extern int tentative, replaced_data, listed[];
extern __thread int shared_counter;
int replaced(void), doubled_by_assembly(int), other_half(void);

#ifdef __APPLE__
#define NAME(name) "_" #name
#define SECTION "__DATA,__listed"
#else
#define NAME(name) #name
#define SECTION ".listed"
#endif

#ifdef SECOND
__attribute__((common)) int tentative;
int replaced_data = 2;
__thread int shared_counter = 100;
__attribute__((section(SECTION))) int listed[] = {5, 6};
int replaced(void) { return 2; }
int other_half(void) { return ++tentative + ++shared_counter; }
int spelled_otherwise(void) __asm__("verbatim$name");
int spelled_otherwise(void) { return 9; }
__attribute__((constructor)) static void start(void) { tentative += 1000; }
#else
__attribute__((common)) int tentative;
__attribute__((weak)) int replaced_data = 1;
__attribute__((weak)) int replaced(void) { return 1; }
__attribute__((weak)) int kept(void) { return 3; }
__attribute__((visibility("hidden"))) int hidden = 4;
int verbatim(void) __asm__("verbatim$name");

#ifndef __APPLE__
// On macOS, the static linker wants to see each of these in some library.
__attribute__((weak)) extern int absent_data;
__attribute__((weak)) int absent(void);
int another_name(void) __attribute__((alias("kept")));
#endif

#ifdef __x86_64__
__asm__(".text; .globl " NAME(doubled_by_assembly) "\n" NAME(doubled_by_assembly) ":\n"
#ifdef _WIN32
        "lea (%rcx, %rcx), %eax\n"
#else
        "lea (%rdi, %rdi), %eax\n"
#endif
        "add " NAME(hidden) "(%rip), %eax\n ret");
static int added_by_assembly(int x) {
    __asm__("add %1, %0\n jmp 1f\n inc %0\n1:" : "+r"(x) : "m"(hidden));
    return x;
}
#else
__asm__(".text\n .p2align 2\n .globl " NAME(doubled_by_assembly) "\n" NAME(doubled_by_assembly) ":\n"
        "add w0, w0, w0\n b " NAME(increment));
int increment(int x) { return x + 1; }
static int added_by_assembly(int x) {
    __asm__("add %w0, %w0, %w1 ; add %w0, %w0, 1\n b 1f\n add %w0, %w0, 1\n1:" : "+r"(x) : "r"(hidden));
    return x;
}
#endif

static __thread char initialized[5] = "four";
static __thread long long zeros[40] __attribute__((aligned(16)));
__thread int *no_pointer;

static void *in_thread(void *label) {
    zeros[39] += initialized[1]++;
    shared_counter++;
    int is_aligned = (unsigned long long)zeros % 16 == 0;
    printf("%s: %s %lld %d %d %d\n", (char *)label, initialized, zeros[39], shared_counter, !no_pointer, is_aligned);
    return 0;
}

static void run_thread(void) {
#ifdef _WIN32
    void *CreateThread(void *, unsigned long long, void *, void *, unsigned, void *);
    unsigned WaitForSingleObject(void *, unsigned);
    WaitForSingleObject(CreateThread(0, 0, in_thread, "thread", 0, 0), -1);
#else
    int pthread_create(void *, void *, void *, void *), pthread_join(void *, void *);
    void *thread;
    pthread_create(&thread, 0, in_thread, "thread");
    pthread_join(thread, 0);
#endif
}

__attribute__((constructor)) static void third(void) { printf("third\n"); }
__attribute__((constructor)) static void fourth(void) { printf("fourth\n"); }
__attribute__((constructor(300))) static void second(void) { printf("second\n"); }
__attribute__((constructor(101))) static void first(void) { printf("first\n"); }
__attribute__((destructor)) static void last(void) { printf("last\n"); }

#ifdef __APPLE__
static void listed_first(void) { hidden += 10; }
__attribute__((used, section("__DATA,__mod_init_func"))) static void (*by_section)(void) = listed_first;
#else
__attribute__((section("table$a"))) int table_start[0] = {};
__attribute__((section("table$m"))) int table_entry = 11;
__attribute__((section("table$z"))) int table_end[0] = {};
#endif

static const char *const words[] = {"zero", "one", &"a suffix"[2]};
static int large[1 << 16];
int *inside = &large[1000];
static struct {} empty[2];

static int threaded(const char *program) {
    static void *const handlers[] = {&&add, &&twice, &&end};
    int value = 0;
    goto *handlers[*program++];
add:
    value += 3;
    goto *handlers[*program++];
twice:
    value *= 2;
    goto *handlers[*program++];
end:
    return value;
}

int main(void) {
    volatile int two = 2;
    printf("%d %d %d %d\n", replaced(), replaced_data, kept(), verbatim());
    int result = other_half();
    printf("%d %d %d\n", result, tentative, listed[1]);
#ifndef __APPLE__
    printf("%d %d %d\n", &absent_data == 0, absent ? absent() : -1, another_name());
    int *volatile start = table_start, *volatile end = table_end;
    printf("%d %d\n", *start, (int)(end - start));
#endif
    printf("%d %d\n", doubled_by_assembly(20), added_by_assembly(two));
    *inside = 8;
    printf("%s %d %d %d\n", words[two], large[500 * two], threaded("\0\1\0\1\2"), empty != 0);
    in_thread("main");
    run_thread();
    in_thread("main");
}
#endif

// The little of Microsoft's start-up code that the tests need, since its libraries cannot be had here.

typedef void (*Routine)(void);
int main(void);
void exit(int);
void abort(void);
void *__iob_func(void);

#define IN(name) __attribute__((section(name), used))

// The linker sorts each program's constructors and destructors between these.
IN(".CRT$XCA") static const Routine first_constructor = 0;
IN(".CRT$XCZ") static const Routine last_constructor = 0;
IN(".CRT$XTA") static const Routine first_destructor = 0;
IN(".CRT$XTZ") static const Routine last_destructor = 0;

// Likewise its thread-local variables. The loader finds them by `_tls_used`.
IN(".tls") __attribute__((aligned(64))) static char first_thread_local;
IN(".tls$ZZZ") static char last_thread_local;
unsigned _tls_index;
const struct { void *start, *end, *index, *callbacks; unsigned zeros, flags; } _tls_used = {
    &first_thread_local, &last_thread_local, &_tls_index};

int _fltused;
unsigned long long __security_cookie = 0x2b992ddfa232;

void __security_check_cookie(unsigned long long copy) {
    if (copy != __security_cookie) abort();
}

// clang's code calls this for a frame of `rax` bytes.
__asm__(".globl __chkstk\n"
        "__chkstk: xor %r10d, %r10d\n"
        "1: mov %rsp, %r11; sub %r10, %r11; test %eax, (%r11)\n"
        "add $4096, %r10; cmp %rax, %r10; jbe 1b\n"
        "ret");

void *__acrt_iob_func(int descriptor) {
    enum { FILE_BYTES = 48 };
    return (char *)__iob_func() + FILE_BYTES * descriptor;
}

__attribute__((optnone)) static void run(const Routine *from, const Routine *to) {
    for (; from != to; from++)
        if (*from) (*from)();
}

void mainCRTStartup(void) {
    run(&first_constructor, &last_constructor);
    int status = main();
    run(&first_destructor, &last_destructor);
    exit(status);
}

// What C++ needs for local statics, with one thread, and for the descriptions of types.
__thread int _Init_thread_epoch = -__INT_MAX__ - 1;
void _Init_thread_header(int *guard) { if (!*guard) *guard = -1; }
void _Init_thread_footer(int *guard) { *guard = _Init_thread_epoch; }
void __dyn_tls_on_demand_init(void) {}
__thread char __tls_guard = 1;
const void *type_info_table __asm__("??_7type_info@@6B@");

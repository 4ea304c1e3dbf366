// Calls what calls.rs builds.

#include <assert.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

typedef unsigned long word;

void long_ring(word count);
void random_rings(void);
word swap_small(word count, word *a, word *b);
word swap_large(word count, word *a, word *b);
word swap_as_c(word count, word *a, word *b);
signed char count_in_legato(word count);
int jump_back(int (*save)(struct __jmp_buf_tag *), jmp_buf buffer);
void format(char *to, ...);

static word ones[10000] = {[11] = 1, [9999] = 1};
static word twos[10000] = {[11] = 2, [9999] = 2};

__attribute__((optimize("optimize-sibling-calls"))) signed char count_in_c(word count) {
    return count == 0 ? -7 : count_in_legato(count - 1);
}

static void in_small_stack(void) {
    long_ring(10000000);
    random_rings();
    assert(swap_small(10001, ones, twos) == 2);
    assert(count_in_legato(100000) == -7);
#ifdef __x86_64__
    assert(swap_as_c(10001, ones, twos) == 2);
#endif
}

// Runs `function` in 64 kB, with nothing mapped below them.
static void with_small_stack(void (*function)(void)) {
    const int size = 64 << 10;
    char *memory = mmap(0, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(mprotect(memory + size, size, PROT_READ | PROT_WRITE) == 0);
    ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = memory + size, .ss_size = size};
    inner.uc_link = &outer;
    makecontext(&inner, function, 0);
    assert(swapcontext(&outer, &inner) == 0);
}

#ifdef __x86_64__
__attribute__((ms_abi)) double windows(int, double, long, signed char, float);

__attribute__((ms_abi)) double windows_in_c(int a, double x, long b, signed char c, float y) {
    return a + 10 * x + 100 * b + 1000 * c + 10000 * y;
}
#endif

int main(void) {
    with_small_stack(in_small_stack);
    assert(swap_large(300, ones, twos) == 1);
    assert(swap_large(301, ones, twos) == 2);

    jmp_buf buffer;
    assert(jump_back(_setjmp, buffer) == 5);
    char text[32];
    format(text, "%d %.1f %s", 4, 2.5, "six");
    assert(strcmp(text, "4 2.5 six") == 0);
#ifdef __x86_64__
    assert(windows(1, 2, 3, 4, 5) == 2 * 54321);
#endif
    puts("done");
}

// Globals that LLVM's optimizer splits, shrinks or removes, and the types that only C has.

static struct {
    int first;
    long unused;
    short last;
} split = {1, 2, 3};
static int shrunk = 10;
static const signed char removed = -5;
static const int same_one[2] = {6, 7};
static const int same_two[2] = {6, 7};
__thread int per_thread = 20;
static __thread int own_per_thread = 21;
int (*unprototyped)();
int (*variadic)(const char *, ...);
_Complex float complex_number = 1 + 2i;

__attribute__((noinline)) void stop(void) { __asm__ volatile("" ::: "memory"); }

static inline int counter(void) {
    static volatile int calls = 40;
    stop();
    return ++calls;
}

__attribute__((noinline)) void change(int by) {
    split.first += by;
    split.last += by;
    shrunk = 25;
    per_thread += by;
    own_per_thread += by;
}

__attribute__((noinline, optnone)) int sized(int length, ...) {
    int squares[length];
    for (int i = 0; i < length; i++) squares[i] = i * i;
    stop();
    return squares[0];
}

int main(int count, char **arguments) {
    if (count) change(count);
    int sum = counter() + sized(4);
    sum += split.first + split.last + shrunk + removed + own_per_thread;
    return sum + same_one[count & 1] + same_two[count / 2 & 1] == 0;
}

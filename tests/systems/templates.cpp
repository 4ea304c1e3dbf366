// Definitions that both halves have, and of which the linker must keep one.
extern "C" int printf(const char *, ...);

inline int next() {
    static int count = printf("once\n");
    return ++count;
}

template <class T> struct Holder {
    static int started;
    static thread_local T own;

    __attribute__((noinline)) static T choose(int way, T value) {
        switch (way) {
        case 0: return value + next();
        case 1: return value * 1.5;
        case 2: return value - 7;
        case 3: return own += value;
        case 4: return started;
        default: return 0;
        }
    }
};
template <class T> int Holder<T>::started = printf("started %d\n", (int)sizeof(T));
template <class T> thread_local T Holder<T>::own = 2;

struct Shape {
    virtual int sides() const { return 0; }
};
struct Square : Shape {
    int sides() const override { return 4; }
};

int second_half(const Shape &);
void *second_address();
// On macOS, a function with a convention of its own finds each of these.
extern thread_local int of_first, of_second;
#define SUM_AROUND(name, variable) \
    __attribute__((noinline)) double name(long a, long b, long c, long d, double x) { \
        return variable + a * b + c * d + x; \
    }
double around_first(long, long, long, long, double), around_second(long, long, long, long, double);

#ifdef SECOND
thread_local int of_second = 30;
SUM_AROUND(around_first, of_first)
int second_half(const Shape &shape) {
    return Square().sides() + shape.sides() + Holder<int>::choose(next(), 1) + Holder<double>::choose(3, 1);
}
void *second_address() { return (void *)Holder<int>::choose; }
#else
#ifdef _MSC_VER
// The tests' start-up code runs no initializers of thread-local variables.
thread_local int of_first = 20;
#else
thread_local int of_first = printf("%d %d %d %d %.1f\n", 1, 2, 3, 4, 5.5);
#endif
SUM_AROUND(around_second, of_second)

int main() {
    printf("%.1f\n", around_first(6, 7, 8, 9, 0.5));
    printf("%.1f\n", around_second(6, 7, 8, 9, 0.5));
    for (int way = 0; way < 5; way++) {
        printf("%d ", Holder<int>::choose(way, 10));
        printf("%.1f\n", Holder<double>::choose(way, 10));
    }
    printf("%d %d\n", second_half(Square()), second_address() == (void *)Holder<int>::choose);
}
#endif

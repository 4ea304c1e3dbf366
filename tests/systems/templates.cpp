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

#ifdef SECOND
int second_half(const Shape &shape) {
    return Square().sides() + shape.sides() + Holder<int>::choose(next(), 1) + Holder<double>::choose(3, 1);
}
void *second_address() { return (void *)Holder<int>::choose; }
#else
int main() {
    for (int way = 0; way < 5; way++) {
        printf("%d ", Holder<int>::choose(way, 10));
        printf("%.1f\n", Holder<double>::choose(way, 10));
    }
    printf("%d %d\n", second_half(Square()), second_address() == (void *)Holder<int>::choose);
}
#endif

// Exception specifications become filters. They need C++14.
#include <cstdio>
#include <exception>

struct Guard { ~Guard() { puts("drop"); } };

__attribute__((noinline)) void raise(int kind) {
    if (kind == 0) throw 1;
    if (kind == 1) throw 'c';
    throw 2.5;
}

__attribute__((noinline)) void filtered(int kind) throw(int, char) {
    Guard guard;
    raise(kind);
}

int main() {
    std::set_unexpected([] { throw 'u'; });
    for (int kind = 0; kind < 3; kind++) {
        try {
            filtered(kind);
        } catch (int number) {
            printf("%d\n", number);
        } catch (char letter) {
            printf("%c\n", letter);
        }
    }
}

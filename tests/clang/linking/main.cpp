#include "shared.h"

extern "C" int replaceable() { return 2; }
extern "C" __attribute__((weak)) int absent();

__attribute__((section("entries"), retain, used)) static const int entry = 11;
extern const int __start_entries[], __stop_entries[];

static int order;
__attribute__((constructor(300))) static void second() { order = order * 10 + 2 * !!stdout; }
__attribute__((constructor(200))) static void first() { order = order * 10 + !!stdout; }
__attribute__((destructor)) static void last() { puts("last"); }

int main() {
    int before = counter(), bumped = also_bump();
    printf("%d %d %d %d %d\n", counter() - before, bumped, calls, exported, !!Registry<int>::size);
    int (*volatile pointer)() = chosen;
    printf("%d %d %d %d %s\n", order, chosen(), pointer(), !absent, greeting());
    printf("%d %d\n", (int)(__stop_entries - __start_entries), __start_entries[0]);
    try {
        fail();
    } catch (Failure failure) {
        printf("%d\n", failure.code);
    }
}

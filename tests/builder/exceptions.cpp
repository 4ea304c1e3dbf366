// C++ exceptions pass through what exceptions.rs builds, and legato's pass through C++.

#include <assert.h>
#include <malloc.h>
#include <stdio.h>

extern "C" {
typedef long runner(void (*action)(long), long argument);
runner handled, typed, filtered;
void fail(long payload);

// Each note is a decimal digit.
static long notes;

void note(long number) { notes = 10 * notes + number; }
}

static long take_notes() {
    long taken = notes;
    notes = 0;
    return taken;
}

template <typename T> static void throw_a(long number) { throw T(number); }

// What comes out of `run` as an exception of type T.
template <typename T> static long escapes(runner *run, long number) {
    try {
        run(throw_a<T>, number);
    } catch (T thrown) {
        return thrown;
    }
    return -1;
}

static void fail_with_destructor(long payload) {
    struct Guard {
        ~Guard() { note(9); }
    } guard;
    fail(payload);
}

static void swallow(long payload) {
    try {
        fail(payload);
    } catch (...) {
        note(8);
    }
}

int main() {
    assert(escapes<long>(handled, 42) == 42 && take_notes() == 123);
    assert(handled(fail_with_destructor, 6) == 6 && take_notes() == 912);

    swallow(1);
    size_t allocated = mallinfo2().uordblks;
    for (int round = 0; round < 100; round++) {
        notes = 0;
        assert(handled(swallow, 6) == -1 && take_notes() == 8);
    }
    assert(mallinfo2().uordblks == allocated);

    assert(typed(throw_a<long>, 7) == 7 && take_notes() == 5);
    assert(typed(throw_a<char>, 7) == 100 && take_notes() == 5);
    assert(escapes<int>(typed, 7) == 7 && take_notes() == 5);
    assert(escapes<long>(filtered, 7) == 7);
    assert(filtered(throw_a<int>, 7) < 0);
    puts("done");
}

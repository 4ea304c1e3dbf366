// What both objects define, and the linker must keep once.
#include <cstdio>

inline int &counter() {
    static int count = puts("counter");
    return count;
}

template <class T> struct Registry { static inline int size = puts("registry"); };
inline thread_local int calls = 3;
struct Failure { int code; };

extern thread_local int exported;
extern "C" int chosen(), also_bump(), replaceable();
const char *greeting();
void fail();

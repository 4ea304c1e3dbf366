// Thread-local objects are made on first use and destroyed in reverse when their thread ends.
#include <pthread.h>
#include "check.h"

static long events;

struct Noisy {
    int digit;
    Noisy(int digit) : digit(digit) { events = 10 * events + digit; }
    ~Noisy() { events = 10 * events + digit + 4; }
};

thread_local Noisy first(1);

static void *run(void *) {
    first.digit++;
    thread_local Noisy second(3);
    return nullptr;
}

int main() {
    pthread_t thread;
    CHECK(pthread_create(&thread, nullptr, run, nullptr) == 0 && pthread_join(thread, nullptr) == 0);
    CHECK(events == 1376);
    // This thread's object is left for whoever frees the module.
    CHECK(first.digit == 1);
}

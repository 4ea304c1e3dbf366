/* Runs a program on two inputs, and hashes all that it observes. */

#include "runtime.h"

static uint64_t hash;

void observe(uint64_t value) { hash = hash_words(hash + 1, &value, sizeof value); }

void stop(void) { fail("stopped at %016lx", hash); }

void answer_call(void) {}

const char *run_case(void *function) {
    static const uint64_t inputs[] = {3, 0x8000fffe7fff0081};
    hash = 0;
    for (int round = 0; round < 2; round++) {
        prepare_call(16);
        set_arguments(inputs[round], 0);
        make_call(function, 0);
    }
    return hexadecimal(hash);
}

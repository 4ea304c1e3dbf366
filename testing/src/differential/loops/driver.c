/* Runs a loop over the same arrays with several trip counts, and hashes all that it may write. */

#include <string.h>

#include "runtime.h"

/* `source.rs` knows these lengths. */
enum { INPUTS = 320, OUTPUTS = 160 };

#define INTEGERS(X) X(int8_t, i8) X(uint8_t, u8) X(int16_t, i16) X(uint16_t, u16) \
    X(int32_t, i32) X(uint32_t, u32) X(int64_t, i64) X(uint64_t, u64)
#define FLOATS(X) X(float, f32) X(double, f64)

#define DEFINE(type, name) \
    _Alignas(16) type a_##name[INPUTS], b_##name[INPUTS], c_##name[OUTPUTS];
INTEGERS(DEFINE)
FLOATS(DEFINE)

/* Floats are small multiples of a quarter, so that their sums are exact in any order. */
__attribute__((constructor)) static void fill_inputs(void) {
    uint64_t state = 1;
    for (int i = 0; i < INPUTS; i++) {
#define FILL_INTEGER(type, name) \
        a_##name[i] = next_edge(&state, 8 * sizeof(type)); \
        b_##name[i] = i % 5 ? next_edge(&state, 8 * sizeof(type)) : a_##name[i];
#define FILL_FLOAT(type, name) \
        a_##name[i] = ((int)(next_random(&state) % 801) - 400) / 4.0; \
        b_##name[i] = i % 5 ? ((int)(next_random(&state) % 81) - 40) / 4.0 : a_##name[i];
        INTEGERS(FILL_INTEGER)
        FLOATS(FILL_FLOAT)
    }
}

void answer_call(void) {}

const char *run_case(void *function) {
    static const int trip_counts[] = {3, 32, 71};
    uint64_t hash = 0;
    for (int round = 0; round < 3; round++) {
#define RESET(type, name) memcpy(c_##name, b_##name + round, sizeof c_##name);
        INTEGERS(RESET)
        FLOATS(RESET)
        prepare_call(16);
        set_arguments(trip_counts[round], a_u64[round]);
        make_call(function, 0);
#define HASH(type, name) hash = hash_words(hash, c_##name, sizeof c_##name);
        INTEGERS(HASH)
        FLOATS(HASH)
    }
    return hexadecimal(hash);
}

/* Runs `void caseN(ptr input, ptr output)` on several inputs, and hashes the outputs. */

#include <string.h>
#include <unwind.h>

#include "runtime.h"

/* `writer.rs` knows these sizes. */
enum { INPUT_BYTES = 1024, OUTPUT_BYTES = 4096, ROUNDS = 4 };

static _Alignas(64) unsigned char inputs[ROUNDS][INPUT_BYTES], output[OUTPUT_BYTES];

/* The parts of an input are integers of 8, 16, 32 and 64 bits, then floats, then doubles. */
__attribute__((constructor)) static void fill_inputs(void) {
    uint64_t state = 1;
    for (int round = 0; round < ROUNDS; round++) {
        unsigned char *input = inputs[round];
        for (int part = 0; part < 4; part++) {
            for (int offset = 0; offset < 128; offset += 1 << part) {
                uint64_t number = next_edge(&state, 8 << part);
                memcpy(input + 128 * part + offset, &number, 1 << part);
            }
        }
        for (int index = 0; index < 64; index++) {
            float number = (int32_t)next_edge(&state, 32) / 4.0f;
            memcpy(input + 512 + 4 * index, &number, 4);
        }
        for (int index = 0; index < 32; index++) {
            double number = (int64_t)next_edge(&state, 64) / 4.0;
            memcpy(input + 768 + 8 * index, &number, 8);
        }
    }
}

static _Unwind_Reason_Code keep_unwinding() {
    return _URC_NO_REASON;
}

/* A forced unwinding needs no C++ library. It ends at the first landing pad that does not resume. */
void throw_if(int condition) {
    static struct _Unwind_Exception exception;
    hostile_callee();
    if (condition) {
        _Unwind_ForcedUnwind(&exception, keep_unwinding, NULL);
        fail("no landing pad was found");
    }
}

void answer_call(void) {}

const char *run_case(void *function) {
    uint64_t hash = 0;
    for (int round = 0; round < ROUNDS; round++) {
        memset(output, 0, sizeof output);
        prepare_call(16);
        set_arguments((uintptr_t)inputs[round], (uintptr_t)output);
        make_call(function, 0);
        hash = hash_words(hash, output, sizeof output);
    }
    return hexadecimal(hash);
}

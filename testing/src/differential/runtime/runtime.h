/* The runtime calls each function under test, and prints one line for each.

   It is a hostile caller: every register and stack byte that carries no argument holds noise. It
   also has a hostile callee, which destroys all that the ABI lets it. */

#include <stddef.h>
#include <stdint.h>

/* The assembly and `calls/place.rs` know this layout. */
struct registers {
    /* By their numbers in the instruction set. */
    uint64_t integer[32];
    uint64_t vector[32][2];
    /* The top of the x87 stack, and how many values that stack holds. */
    uint64_t x87[2];
    uint64_t x87_depth;
    /* The address of the first argument on the stack. */
    unsigned char *arguments;
};

/* What the hostile side puts into the registers next, and what it last found in them. */
extern struct registers sent, seen;

/* Each generator's driver defines these two. `run_case` gives the line to print. `answer_call` runs
   inside the hostile callee, when `sent` has noise wherever a callee need not keep a value. */
const char *run_case(void *function);
void answer_call(void);

void hostile_callee(void);

/* Fills `sent` and the stack with noise. The stack is aligned to `alignment` and no more. */
void prepare_call(size_t alignment);

/* Calls `function` with `sent`. It may change `argument_bytes` of its caller's stack. */
void make_call(void *function, size_t argument_bytes);

/* Passes two integers, as the first arguments of the next call. */
void set_arguments(uint64_t first, uint64_t second);

/* Ends the case. The message is its line. */
_Noreturn void fail(const char *format, ...);

void fill_with_noise(void *bytes, size_t size);

/* The next number of the sequence that `state` stands for. */
uint64_t next_random(uint64_t *state);

/* A random number that leans toward the edges of the integers of `bits` bits. */
uint64_t next_edge(uint64_t *state, int bits);

/* `hash` with some words added. */
uint64_t hash_words(uint64_t hash, const void *bytes, size_t size);

const char *hexadecimal(uint64_t number);

// The C interface of legato, a compiler back end. docs/c.md is its manual.
//
// A function that can fail returns null, or an error that the caller frees. Strings are UTF-8 and end
// in a zero byte. An engine may be used by several threads at once.

#ifndef LEGATO_H
#define LEGATO_H

// Generated from capi/src. `LEGATO_BLESS=1 cargo test --workspace --test capi` writes it again.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// What sort of thing went wrong. Later versions may have more.
typedef enum LegatoErrorKind {
  // The source cannot be read, or breaks a rule of its language.
  LEGATO_ERROR_KIND_INVALID = 1,
  // A function was called wrongly.
  LEGATO_ERROR_KIND_MISUSE = 2,
  // The source is valid, but legato or the target cannot do what it asks.
  LEGATO_ERROR_KIND_UNSUPPORTED = 3,
  // Nothing defines some symbols. The message names all of them.
  LEGATO_ERROR_KIND_UNRESOLVED = 4,
  // The system has failed: it gave no memory, say, or the assembler could not be run.
  LEGATO_ERROR_KIND_SYSTEM = 5,
  // A bug in legato.
  LEGATO_ERROR_KIND_INTERNAL = 6,
} LegatoErrorKind;

// A JIT that modules are added to over time. They share symbols by name.
typedef struct LegatoEngine LegatoEngine;

// Why a function has failed. Later versions may add fields at the end.
typedef struct LegatoError {
  // What sort of thing went wrong.
  enum LegatoErrorKind kind;
  // The line in the source, counted from one, or zero if none is known.
  uint32_t line;
  // The column, likewise.
  uint32_t column;
  // What is wrong.
  const char *message;
  // The same with the line of the source, ready to print.
  const char *report;
} LegatoError;

// The result of compiling a module. Later versions may add fields at the end.
typedef struct LegatoOutput {
  // The object, or text with no zero after it. An engine gives none.
  const uint8_t *bytes;
  // How many bytes there are.
  size_t length;
  // What was accepted with doubts, ready to print. It is mostly empty.
  const char *warnings;
} LegatoOutput;

// Gives the address of a symbol that no module defines, or null to leave it to the process. It runs
// on each thread that adds a module, and must not unwind.
typedef const void *(*LegatoResolver)(void *context, const char *name);

// What is known of an address in compiled code. The pointers last as long as its function.
typedef struct LegatoPlace {
  // The function's name, with no zero after it.
  const uint8_t *name;
  // How many bytes that has.
  size_t name_length;
  // The function's first address.
  size_t start;
  // The address after its last.
  size_t end;
  // If this is a return address, the distance of each live reference from the frame pointer.
  const int32_t *roots;
  // How many of those there are.
  size_t root_count;
  // The code of the trap that the instruction stands for, or -1.
  int32_t trap;
} LegatoPlace;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0".
const char *legato_version(void);

// Compiles the `length` bytes at `source`, and sets `*output`, which is null after an error.
//
// `name` is for messages, and its ending gives the language: ".ll", ".bc" or ".mir". `options`
// may be null, and else has words such as "level=1 target=aarch64-linux-gnu debug".
//
// # Safety
//
// Each pointer is null or valid.
struct LegatoError *legato_compile(const char *name,
                                   const uint8_t *source,
                                   size_t length,
                                   const char *options,
                                   struct LegatoOutput **output);

// Makes an empty engine, and sets `*engine`, which is null after an error.
//
// `options` are as for `legato_compile`, and may also have "redefinition" and "no-process-symbols".
// `resolver` may be null, and gets `context`.
//
// # Safety
//
// Each pointer is null or valid, and `context` is so until the engine is freed.
struct LegatoError *legato_engine_new(const char *options,
                                      LegatoResolver resolver,
                                      void *context,
                                      struct LegatoEngine **engine);

// Runs the destructors of the engine's modules, and frees them and the engine. Null is allowed.
//
// # Safety
//
// Neither the engine nor anything in it is in use or is used again.
void legato_engine_free(struct LegatoEngine *engine);

// Has `name` stand for `address` in the modules that are added from now on.
//
// # Safety
//
// `engine` and `name` are null or valid.
struct LegatoError *legato_engine_import(const struct LegatoEngine *engine,
                                         const char *name,
                                         const void *address);

// Compiles a module as `legato_compile` does, and links it with the others. After an error, the
// engine is as it was. Unless `output` is null, `*output` gets the warnings.
//
// # Safety
//
// Each pointer is null or valid.
struct LegatoError *legato_engine_add(const struct LegatoEngine *engine,
                                      const char *name,
                                      const uint8_t *source,
                                      size_t length,
                                      struct LegatoOutput **output);

// As `legato_engine_add`, but a function takes the place of the one that has its name, for all
// callers. This needs the option "redefinition".
//
// # Safety
//
// Each pointer is null or valid.
struct LegatoError *legato_engine_redefine(const struct LegatoEngine *engine,
                                           const char *name,
                                           const uint8_t *source,
                                           size_t length,
                                           struct LegatoOutput **output);

// Frees `count` functions and globals, or none if something that stays refers to one of them.
//
// # Safety
//
// Each pointer is null or valid. No thread is using or will use what is freed.
struct LegatoError *legato_engine_remove(const struct LegatoEngine *engine,
                                         const char *const *names,
                                         size_t count);

// Frees the code that `legato_engine_redefine` has replaced.
//
// # Safety
//
// `engine` is null or valid. No thread is running such code or will return to it.
struct LegatoError *legato_engine_free_superseded(const struct LegatoEngine *engine);

// Runs the constructors of the modules that have been added since the last call.
//
// # Safety
//
// `engine` is null or valid. Running them is sound, and none throws.
struct LegatoError *legato_engine_run_constructors(const struct LegatoEngine *engine);

// The address of a function or a global that is not local, or null if there is none.
//
// # Safety
//
// Each pointer is null or valid.
const void *legato_engine_address(const struct LegatoEngine *engine, const char *name);

// Says whether `address` lies in one of the engine's functions, and then fills in `*place`.
//
// It does not allocate, so the handler of a fault in compiled code may call it.
//
// # Safety
//
// `engine` and `place` are null or valid.
bool legato_engine_describe(const struct LegatoEngine *engine,
                            size_t address,
                            struct LegatoPlace *place);

// Frees an error. Null is allowed.
//
// # Safety
//
// The error is not used again.
void legato_error_free(struct LegatoError *error);

// Frees an output. Null is allowed.
//
// # Safety
//
// The output is as it was given, and is not used again.
void legato_output_free(struct LegatoOutput *output);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* LEGATO_H */

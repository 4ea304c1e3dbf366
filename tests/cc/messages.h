static inline __attribute__((always_inline)) void misspelt(void) {
  __asm__("no_such_instruction");
}

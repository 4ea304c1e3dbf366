#include "messages.h"

void use(char *);
__attribute__((warning("it is slow"))) void slow(void);
__attribute__((error("it is gone"))) void gone(void);

void work(void) {
  char buffer[4000];
  use(buffer);
#ifdef SLOW
  slow();
#endif
#ifdef GONE
  gone();
#endif
#ifdef MISSPELT
  misspelt();
#endif
#ifdef DOUBTFUL
  __asm__(".warning \"look here\"");
#endif
#ifdef UNSUPPORTED
  __builtin_unwind_init();
#endif
}

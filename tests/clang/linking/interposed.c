// The program's `answer` takes the place of the library's, in the library's own calls too.
#include <stdio.h>

#ifdef LIBRARY
int answer(void) { return 1; }
__attribute__((visibility("protected"))) int own(void) { return 10; }
int ask(void) { return answer() + own(); }
#else
int ask(void);
int answer(void) { return 2; }
int own(void) { return 20; }
int main(void) { printf("%d\n", ask()); }
#endif

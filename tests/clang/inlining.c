// What inlining, and the knowledge of callees and of the C library, must not change.
#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Big { long words[5]; };

static long consume(struct Big big, struct Big *original) {
  big.words[0]++;
  original->words[1] = 50;
  return big.words[0] + big.words[1];
}

static struct Big swapped(struct Big big) {
  struct Big result = big;
  result.words[0] = big.words[4];
  result.words[4] = big.words[0];
  return result;
}

static int scratch(int size) {
  volatile char *bytes = __builtin_alloca(size);
  bytes[size - 1] = 1;
  return bytes[size - 1];
}

__attribute__((noinline)) static void fill(char *buffer, int size) { memset(buffer, 1, size); }

static int buffered(void) {
  char buffer[3000];
  fill(buffer, sizeof buffer);
  return buffer[17];
}

// With the buffer in each frame, this would need 300 MB of stack.
static int deep(int depth) {
  if (depth == 0) return buffered();
  int below = deep(depth - 1);
  return below * 3 % 1000 + 1;
}

static int sum(int count, ...) {
  va_list list;
  va_start(list, count);
  int total = 0;
  while (count--) total += va_arg(list, int);
  va_end(list);
  return total;
}

static int first(int value, ...) { return value; }

static jmp_buf point;
static void leave(int value) { longjmp(point, value); }
static int returns_twice(void) {
  volatile int turns = 0;
  if (setjmp(point) < 3) leave(++turns);
  return turns;
}

static int counter;
static int never_written = 5;
static int written_through_pointer = 6;
static int *volatile pointer = &written_through_pointer;
__attribute__((noinline)) static int next(void) { return ++counter; }
__attribute__((noinline)) static int peek(void) { return counter; }
__attribute__((noinline)) static void *fresh(void) { return malloc(4); }

static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
static int is_odd(unsigned n);
static int is_even(unsigned n) { return n == 0 || is_odd(n - 1); }
static int is_odd(unsigned n) { return n != 0 && is_even(n - 1); }

__attribute__((noinline)) static void library(const char *text, double value) {
  errno = 0;
  double root = sqrt(value);
  int error = errno;
  printf("%d %d %zu %d %d %d\n", isnan(root) != 0, error == EDOM, strlen("four" + 1),
         memcmp(text, "abcdefghijk", 11) == 0, memcmp(text, "abc", 3) != 0,
         memcmp(text, "abd", 3) < 0);
}

int main(void) {
  struct Big big = {{1, 2, 3, 4, 5}};
  long consumed = consume(big, &big);
  big = swapped(big);
  printf("%ld %ld %ld %ld\n", consumed, big.words[0], big.words[1], big.words[4]);

  int total = 0;
  for (int turn = 0; turn < 100000; turn++) total += scratch(1000);
  printf("%d %d %d %d %d\n", total, deep(100000), sum(3, 1, 2, 3), first(4, 5.0), returns_twice());

  int before = peek();
  next();
  next();
  *pointer = 7;
  printf("%d %d %d %d\n", before, peek(), never_written, written_through_pointer);

  int *one = fresh(), *two = fresh();
  *one = 1;
  *two = 2;
  printf("%d %d %d %d\n", *one, *two, fib(20), is_even(1001));

  library("abcdefghijk", 4);
  library("abcdefghijK", -1);
}

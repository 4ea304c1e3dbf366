// Valid programs that a pass of -O2 would break without one of its guards.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

// The two arrays may become one, and are then accessed under two types.
APART static unsigned punned(float x, int i) {
  unsigned bits[4];
  float numbers[4] = {x, x + 1, x + 2, x + 3};
  numbers[i & 3] = x;
  memcpy(bits, numbers, sizeof numbers);
  return bits[i] + bits[i + 1];
}

// The last store writes the same bits again, but with another type.
APART long long retyped(void *p, void *q) {
  *(long long *)p = 1;
  *(long *)q = 2;
  *(long long *)q = 2;
  return *(long long *)p;
}

struct Table { int entries[64]; };
static const struct Table initial = {{1, 2, 3}};

APART int compare(const struct Table *p, const struct Table *q) { return p == q ? -1 : p->entries[1] + q->entries[2]; }

APART static int distinct_copies(void) {
  struct Table first, second;
  first = initial;
  second = initial;
  return compare(&first, &second);
}

typedef int Lanes __attribute__((vector_size(16)));
_Alignas(16) char bytes[64] = {1};

static Lanes lanes_at(char *address) { return *(Lanes *)address; }

APART void guarded_alignment(Lanes *restrict out, int count, const int *restrict is_aligned, Lanes k) {
  for (int i = 0; i < count; i++)
    if (is_aligned[i]) out[i] = k - lanes_at(bytes + 1);
}

static int array[8];
volatile int sink;

// Threading copies the block that first computes the operand of the assembly.
APART void symbolic_operand(int x) {
  int flag;
  if (x) sink = 1, flag = 1;
  else sink = 2, sink = 3, flag = 0;
  array[2] = x;
  if (flag) sink = 4;
  else sink = 5, sink = 6;
  __asm__ volatile("" : : "i"(&array[2]));
}

APART int sum(const int *numbers) {
  volatile int scratch[64] = {0};
  return numbers[0] + numbers[1] + scratch[1];
}

// It takes more rounds than alias analysis has to see where the last pointer may lead.
APART int rotating_pointers(int rounds, int *other) {
  int numbers[2] = {40, 2};
  int *a = numbers, *b = other, *c = b, *d = b, *e = b, *f = b, *g = b, *h = b;
  int *i = b, *j = b, *k = b, *l = b, *m = b, *n = b, *o = b, *p = b;
  while (rounds--) p = o, o = n, n = m, m = l, l = k, k = j, j = i, i = h, h = g, g = f, f = e, e = d, d = c, c = b, b = a;
  sink = *p;
  return sum(numbers);
}

long counted = 1;

// The store lies on the way to a side entry of the inner loop, and so within the outer one.
APART long side_entry(int rounds) {
  long total = 0;
  do {
    total = total * 3 + counted;
    int steps = 0;
    if (rounds & 1) {
      counted += 10;
      goto flip;
    }
    goto test;
  flip:
    total ^= 5;
  test:
    if (++steps < 2 + (rounds & 2)) goto flip;
  } while (--rounds);
  return total;
}

int main(void) {
  void *cell = malloc(sizeof(long long));
  printf("%x %lld %d\n", punned(1, 1), retyped(cell, cell), distinct_copies());
  free(cell);
  Lanes out[9] = {0};
  int is_aligned[9] = {0};
  guarded_alignment(out, 9, is_aligned, out[0]);
  symbolic_operand(3);
  printf("%d %d\n", array[2], rotating_pointers(20, array));
  printf("%ld\n", side_entry(6));
}

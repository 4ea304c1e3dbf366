// Each operation, in each rounding mode, with the flags that it raises. The operands are constants
// that an optimizer can see, and equal operations follow each other across changes of the mode.
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#pragma STDC FENV_ACCESS ON

typedef float float2 __attribute__((vector_size(8)));
typedef double double2 __attribute__((vector_size(16)));
typedef double double4 __attribute__((vector_size(32)));

__attribute__((noinline)) static void show(const void *value, int size, int flags) {
  putchar(' ');
  while (size--) printf("%02x", ((const unsigned char *)value)[size]);
  printf("/%s%s%s%s%s", flags & FE_INVALID ? "i" : "", flags & FE_DIVBYZERO ? "z" : "",
         flags & FE_OVERFLOW ? "o" : "", flags & FE_UNDERFLOW ? "u" : "", flags & FE_INEXACT ? "x" : "");
}

// The padding of x87's format is left out.
#define SIZE(value) _Generic(value, long double: __LDBL_MANT_DIG__ == 64 ? 10 : 16, default: sizeof value)
#define IN_MODE(mode, expression) { \
    fesetround(mode); \
    feclearexcept(FE_ALL_EXCEPT); \
    __auto_type result = (expression); \
    show(&result, SIZE(result), fetestexcept(FE_ALL_EXCEPT)); \
  }
#define ROUNDS(expression) \
  printf("%s:", #expression); \
  IN_MODE(FE_TONEAREST, expression) IN_MODE(FE_UPWARD, expression) \
  IN_MODE(FE_DOWNWARD, expression) IN_MODE(FE_TOWARDZERO, expression) \
  putchar('\n');
#define EXACT(expression) printf("%s:", #expression); IN_MODE(FE_UPWARD, expression) putchar('\n');
// The result is not used, and may be any.
#define FLAGS(expression) \
  feclearexcept(FE_ALL_EXCEPT); \
  (void)(expression); \
  printf("%s:", #expression); show("", 0, fetestexcept(FE_ALL_EXCEPT)); putchar('\n');

#define FORMAT(T, suffix) static void test_##suffix##_(void) { \
    T zero = 0, one = 1, three = 3, half = 2.5, nan = __builtin_nan(""), top = 0x1p63; \
    ROUNDS(one / three) ROUNDS(-one / three) ROUNDS(one - one) ROUNDS(one / three * three) \
    ROUNDS(top * top + one) ROUNDS(__builtin_elementwise_sqrt(three)) ROUNDS(fma##suffix(top, top, one)) \
    ROUNDS(rint##suffix(half)) ROUNDS(nearbyint##suffix(-half)) ROUNDS(lrint##suffix(half)) \
    ROUNDS((float)(one / three)) ROUNDS((double)(one / three)) \
    ROUNDS((T)(large + 1)) ROUNDS((T)(long)(large - 1)) ROUNDS((T)(large - large)) ROUNDS((T)word) \
    ROUNDS((T)-wide) ROUNDS((T)(unsigned __int128)wide) \
    EXACT((long)half) EXACT((unsigned long)three) EXACT((unsigned long)top) EXACT((unsigned)three) \
    EXACT((unsigned long)half) EXACT(round##suffix(three)) EXACT(floor##suffix(-three)) \
    EXACT(fmin##suffix(nan, one)) EXACT(fmax##suffix(one, nan)) EXACT(fmin##suffix(three, one)) \
    EXACT(one / zero) EXACT(nan < one) EXACT(nan >= one) EXACT(nan == one) EXACT(one < three) \
    FLAGS(zero / zero) FLAGS(one / zero) FLAGS((long)nan) FLAGS(one + one) \
  }

static unsigned long large = 1ul << 63;
static unsigned word = -1;
static __int128 wide = ((__int128)1 << 120) + 1;

FORMAT(float, f)
FORMAT(double, )
FORMAT(long double, l)

int main(void) {
  test_f_();
  test__();
  test_l_();
  double nan = __builtin_nan(""), huge = 1e308, tiny = 1e-308, sum = 0;
  float2 small = {1, 2}, thirds = {3, 3};
  double2 pair = {1, -1}, threes = {3, 3};
  double4 four = {1, 2, 4, 5};
  ROUNDS(huge * huge) ROUNDS(tiny * tiny) EXACT(isless(nan, huge)) EXACT(isunordered(nan, huge))
  ROUNDS(small / thirds) EXACT(small / small) ROUNDS(pair / threes) ROUNDS(four / 3)
  // There, the libgcc of gcc 12 lacks what clang calls for these.
#ifndef __riscv
  ROUNDS((_Float16)(small[0] / thirds[0])) ROUNDS((_Float16)(-2 / threes[0])) ROUNDS((_Float16)pair[1])
  ROUNDS((_Float16)(word >> 18)) EXACT((_Float16)nan)
#endif

  // Neither may the division leave the loop, nor run where it is not asked for.
  for (int i = 0; i < 4; i++) {
    fesetround(i & 1 ? FE_UPWARD : FE_DOWNWARD);
    printf("%a\n", pair[0] / threes[0]);
  }
  feclearexcept(FE_ALL_EXCEPT);
  for (volatile int i = 0; i < 2; i++) sum = i > 5 ? huge / sum : sum;
  printf("%d\n", fetestexcept(FE_ALL_EXCEPT));
}

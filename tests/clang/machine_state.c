// The intrinsics that read or change the state of the processor.
#include <fenv.h>
#include <stdio.h>
#ifdef __x86_64__
#include <x86intrin.h>
#endif

static _Thread_local char own;
static volatile float half_way = 2.5f;

// Rounds by each of two modes in turn. Neither conversion may pass a change of the mode.
static int round_both_ways(void) {
#ifdef __x86_64__
    unsigned usual = _mm_getcsr();
    _mm_setcsr(usual | _MM_ROUND_UP);
    int up = _mm_cvtss_si32(_mm_set_ss(half_way));
    _mm_setcsr(usual | _MM_ROUND_DOWN);
    int down = _mm_cvtss_si32(_mm_set_ss(half_way));
    _mm_setcsr(usual);
    _mm_clflush(&own);
    _mm_sfence();
    _mm_lfence();
    _mm_mfence();
    return 10 * up + down;
#else
    __builtin_arm_dmb(11);
    __builtin_arm_dsb(15);
    __builtin_arm_yield();
    return 10 * __builtin_ceilf(half_way) + __builtin_floorf(half_way);
#endif
}

int main(void) {
    int modes[] = {FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD, FE_TONEAREST};
    for (int index = 0; index < 4; index++) {
        fesetround(modes[index]);
        printf("%d\n", __builtin_flt_rounds());
    }
    long distance = &own - (char *)__builtin_thread_pointer();
    printf("%d\n", -4096 < distance && distance < 4096);

    unsigned long long start = __builtin_readcyclecounter(), now;
    do now = __builtin_readcyclecounter();
    while (now == start);
    printf("%d\n", now > start);
    printf("%d\n", round_both_ways());
}

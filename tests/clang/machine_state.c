// The intrinsics that read or change the state of the processor.
// Only for x86_64 and aarch64.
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

// Gives the bits that choose rounding toward zero, after setting them in the control register.
static int set_control(void) {
#ifdef __x86_64__
    unsigned usual = _mm_getcsr();
    _mm_setcsr(usual | _MM_ROUND_TOWARD_ZERO);
    int mode = _mm_getcsr() >> 13 & 3;
    _mm_setcsr(usual);
#else
    unsigned long usual = __builtin_arm_rsr64("fpcr");
    __builtin_arm_wsr64("s3_3_c4_c4_0", usual | 3 << 22);
    int mode = __builtin_arm_rsr("3:3:4:4:0") >> 22 & 3;
    __builtin_arm_wsr64("FPCR", usual);
    mode += __builtin_arm_rsrp("tpidr_el0") != __builtin_thread_pointer();
#endif
    return mode;
}

// Adds by an exclusive load and store. One that touched too many bytes would carry into a neighbour.
#ifdef __x86_64__
#define ADD(place, load, store) (place) += 0x81
#else
#define ADD(place, load, store) \
    while (__builtin_arm_##store((typeof(place))(__builtin_arm_##load(&(place)) + 0x81), &(place)))
#endif

static void add_exclusively(void) {
    static struct { unsigned char a, b; unsigned short c; unsigned d; unsigned long e; unsigned __int128 f; }
        all = {0xff, 1, 0xffff, -1, -1, -1ul};
    ADD(all.a, ldrex, strex);
    ADD(all.c, ldaex, stlex);
    ADD(all.d, ldrex, stlex);
    ADD(all.e, ldaex, strex);
    ADD(all.f, ldrex, strex);
    ADD(all.f, ldaex, stlex);
    printf("%x %x %x %x %lx %lx %lx\n", all.a, all.b, all.c, all.d, all.e, (long)all.f, (long)(all.f >> 64));
}

#ifdef __x86_64__
__attribute__((target("cx16")))
#else
__attribute__((target("lse")))
#endif
static void exchange_pairs(void) {
    static unsigned __int128 pair = (unsigned __int128)1 << 64 | 2;
    unsigned __int128 refused = __sync_val_compare_and_swap(&pair, 2, 7);
    unsigned __int128 old = __sync_val_compare_and_swap(&pair, refused, refused * 3);
    printf("%ld %ld %ld %ld\n", (long)(old >> 64), (long)old, (long)(pair >> 64), (long)pair);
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
    printf("%d\n", set_control());
    add_exclusively();
    exchange_pairs();
}

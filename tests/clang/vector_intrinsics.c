// The same computations through SSE2's intrinsics and through NEON's.
// Only for x86_64 and aarch64.
#include <stdio.h>

static volatile unsigned char seed = 37;

static void show(const void *vector) {
    for (int index = 0; index < 16; index++) printf("%02x", ((const unsigned char *)vector)[index]);
    puts("");
}

#define SHOW(expression) do { __auto_type result = expression; show(&result); } while (0)

#ifdef __x86_64__
#include <x86intrin.h>

static void compute(const unsigned char *bytes) {
    __m128i a = _mm_loadu_si128((void *)bytes), b = _mm_loadu_si128((void *)(bytes + 16));
    SHOW(_mm_avg_epu8(a, b));
    SHOW(_mm_packs_epi16(a, b));
    SHOW(_mm_packus_epi16(_mm_srai_epi16(a, seed - 30), b));
    SHOW(_mm_madd_epi16(a, b));
    SHOW(_mm_max_ps(_mm_cvtepi32_ps(a), _mm_cvtepi32_ps(b)));
    __m128i sums = _mm_sad_epu8(a, b);
    printf("%d\n", _mm_extract_epi16(sums, 0) + _mm_extract_epi16(sums, 4));
    unsigned long long sum, difference;
    int carry = _addcarry_u64(seed, -1, 5, &sum), borrow = _subborrow_u64(0, seed, 7, &difference);
    printf("%d %llu %d %llu\n", carry, sum, borrow, difference);
    _mm_pause();
}
#else
#include <arm_neon.h>

static void compute(const unsigned char *bytes) {
    uint8x16_t a = vld1q_u8(bytes), b = vld1q_u8(bytes + 16);
    int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    SHOW(vrhaddq_u8(a, b));
    SHOW(vcombine_s8(vqmovn_s16(x), vqmovn_s16(y)));
    SHOW(vcombine_u8(vqmovun_s16(vshlq_s16(x, vdupq_n_s16(30 - seed))), vqmovun_s16(y)));
    SHOW(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
    SHOW(vmaxq_f32(vcvtq_f32_s32((int32x4_t)a), vcvtq_f32_s32((int32x4_t)b)));
    printf("%d\n", vaddvq_u16(vpaddlq_u8(vabdq_u8(a, b))));
    unsigned long long carry, borrow, sum = __builtin_addcll(-1, 5, !!seed, &carry);
    unsigned long long difference = __builtin_subcll(seed, 7, 0, &borrow);
    printf("%llu %llu %llu %llu\n", carry, sum, borrow, difference);
    __builtin_arm_isb(15);
}
#endif

int main(void) {
    unsigned char bytes[32];
    for (int index = 0; index < 32; index++) bytes[index] = (index * index + 3) * seed;
    compute(bytes);
}

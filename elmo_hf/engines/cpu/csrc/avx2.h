/* Define all that depends on the width of a vector, for AVX2 and FMA. avx512.h is its twin. */
#define LANES 8
#define WIDTH 2 /* vectors in a row of a tile, whose sums must fit in the registers */
#define DOT_ROWS 4   /* of weights, which dot products read side by side */
#define DOTS_FETCH 1 /* whether they fetch the next rows early, which hinders beside many */
#define INTEL(name) _mm256_##name
#define DOT_BYTES _mm256_dpbusd_avx_epi32

typedef __m256 Floats;
typedef __m256i Bits;

INLINE Bits first_lanes(long count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

INLINE Floats load_some(const float *from, long count) {
    return _mm256_maskload_ps(from, first_lanes(count));
}

INLINE void store_some(float *to, Floats x, long count) {
    _mm256_maskstore_ps(to, first_lanes(count), x);
}

/* Store integers from 0 to 255 as bytes. */
INLINE void store_bytes(uint8_t *to, Bits x) {
    __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128(x), _mm256_extracti128_si256(x, 1));
    _mm_storel_epi64((__m128i *)to, _mm_packus_epi16(shorts, shorts));
}

/* Number the blocks of four floats in `a` and then `b` from 0, and take the even or odd ones. */
INLINE Floats even_blocks(Floats a, Floats b) { return _mm256_permute2f128_ps(a, b, 0x20); }

INLINE Floats odd_blocks(Floats a, Floats b) { return _mm256_permute2f128_ps(a, b, 0x31); }

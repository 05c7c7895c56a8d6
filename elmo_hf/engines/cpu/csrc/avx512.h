/* Define what avx2.h does, for AVX-512. */
#define LANES 16
#define WIDTH 4
#define DOT_ROWS 16
#define DOTS_FETCH 0
#define INTEL(name) _mm512_##name
#define DOT_BYTES _mm512_dpbusd_epi32

typedef __m512 Floats;
typedef __m512i Bits;

INLINE __mmask16 first_lanes(long count) { return count > 0 ? (1 << count) - 1 : 0; }

INLINE Floats load_some(const float *from, long count) {
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

INLINE void store_some(float *to, Floats x, long count) {
    _mm512_mask_storeu_ps(to, first_lanes(count), x);
}

INLINE void store_bytes(uint8_t *to, Bits x) {
    _mm_storeu_si128((__m128i *)to, _mm512_cvtepi32_epi8(x));
}

INLINE Floats even_blocks(Floats a, Floats b) { return _mm512_shuffle_f32x4(a, b, 0x88); }

INLINE Floats odd_blocks(Floats a, Floats b) { return _mm512_shuffle_f32x4(a, b, 0xDD); }

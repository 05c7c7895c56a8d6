/* What the kernels share. They need AVX2 and FMA, and native.py checks all that they are given. */
#pragma once

#include <immintrin.h>
#include <stdint.h>

#define LANES 8
#define PANEL (2 * LANES)     /* outputs of a product that are summed together */
#define THREAD_WORK (1 << 16) /* the fewest multiplications that repay a thread */
#define INLINE static inline __attribute__((always_inline))
#define APART static __attribute__((noinline)) /* inlined, its sums would leave the registers */
#define UNROLLED _Pragma("GCC unroll 16")
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(n, step) (((n) + (step) - 1) / (step) * (step))

typedef __m256 Floats;
typedef int32_t Ints __attribute__((vector_size(32)));

/* Rows of floats, `stride` apart. */
typedef struct {
    float *data;
    long rows, columns, stride;
} Matrix;

INLINE float *at(Matrix m, long row, long column) { return m.data + row * m.stride + column; }

INLINE Floats spread(float x) { return _mm256_set1_ps(x); }

INLINE __m256i first_lanes(long count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

/* The first `count` floats, which may be more than fit or below one, and then zeros. */
INLINE Floats load(const float *from, long count) {
    if (__builtin_expect(count >= LANES, 1)) return _mm256_loadu_ps(from);
    return _mm256_maskload_ps(from, first_lanes(count));
}

INLINE void store(float *to, Floats x, long count) {
    if (__builtin_expect(count >= LANES, 1)) _mm256_storeu_ps(to, x);
    else _mm256_maskstore_ps(to, first_lanes(count), x);
}

INLINE int threads_for(Matrix x, Matrix out, int most) {
    return MAX(1, MIN(most, x.rows * x.columns * out.columns / THREAD_WORK));
}

/* Finish a vector of a product: the bias may be null, and `add` keeps what `out` holds. */
INLINE void finish(Floats sum, const float *bias, int add, Matrix out, long row, long column) {
    long count = out.columns - column;
    if (bias) sum += load(bias + column, count);
    if (add) sum += load(at(out, row, column), count);
    store(at(out, row, column), sum, count);
}

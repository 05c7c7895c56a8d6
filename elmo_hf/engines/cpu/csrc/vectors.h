/* The kernels share these helpers. They are built for each width of vector, with and without
   VNNI, and native.py checks all that they are given. */
#pragma once

#include <immintrin.h>
#include <stdint.h>

#define PANEL (WIDTH * LANES) /* outputs of a product that are summed together */
#define LINE 16               /* floats in a cache line */
#define THREAD_WORK (1 << 16) /* the fewest multiplications that repay a thread */
#define INLINE static inline __attribute__((always_inline))
#define APART static __attribute__((noinline)) /* inlined, its sums would leave the registers */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(n, step) (((n) + (step) - 1) / (step) * (step))

#ifdef __clang__ /* given a count, it would unroll before inlining, and keep the sums in memory */
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

#ifdef __AVX512BW__
#include "avx512.h"
#else
#include "avx2.h"
#endif

typedef int32_t Ints __attribute__((vector_size(sizeof(Bits)), aligned(1)));

/* A matrix has rows of floats that lie `stride` apart. */
typedef struct {
    float *data;
    long rows, columns, stride;
} Matrix;

INLINE float *at(Matrix m, long row, long column) { return m.data + row * m.stride + column; }

INLINE Floats spread(float x) { return INTEL(set1_ps)(x); }

/* Load the first `count` floats, and then zeros. `count` may be above LANES or below 1. */
INLINE Floats load(const float *from, long count) {
    if (__builtin_expect(count >= LANES, 1)) return INTEL(loadu_ps)(from);
    return load_some(from, count);
}

INLINE void store(float *to, Floats x, long count) {
    if (__builtin_expect(count >= LANES, 1)) INTEL(storeu_ps)(to, x);
    else store_some(to, x, count);
}

INLINE void fetch_panel(const void *from) {
    UNROLLED for (int i = 0; i < PANEL; i += LINE) __builtin_prefetch((const float *)from + i);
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

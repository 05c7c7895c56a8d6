/* The kernels share these helpers. They are built for each width of vector, with and without
   VNNI, and native.py checks the shapes that they are given. */
#pragma once

#include <immintrin.h>
#include <stdint.h>

#define PANEL (WIDTH * LANES) /* outputs of a product that are summed together */
#define LINE 16               /* floats in a cache line */
#define THREAD_WORK (1 << 16) /* the fewest multiplications that repay a thread */
#define LOG2_E 1.44269504f
#define MAX_POWER 44.0f /* of two. A sigmoid is then within 1e-13 of its limit */
#define INTERNAL __attribute__((visibility("hidden")))
#define INLINE static inline __attribute__((always_inline))
#define APART static __attribute__((noinline)) /* inlined, its sums would leave the registers */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(n, step) (((n) + (step) - 1) / (step) * (step))

/* Make a call whose `omp for` loops are shared among threads. A team of one would cost a system
   call, and so as much as a small product. */
#define PRAGMA(text) _Pragma(#text)
#define ON_THREADS(count, call) \
    if ((count) > 1) { PRAGMA(omp parallel num_threads(count)) call; } else call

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

typedef enum { DONE, NO_MEMORY, BAD_INDEX } Status;

/* A matrix has rows of floats that lie `stride` apart. */
typedef struct {
    float *data;
    long rows, columns, stride;
} Matrix;

INLINE float *at(Matrix m, long row, long column) { return m.data + row * m.stride + column; }

INLINE Matrix part_of(Matrix m, long row, long rows, long column, long columns) {
    return (Matrix){at(m, row, column), rows, columns, m.stride};
}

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

/* A NaN stays one, as these instructions then give their second operand. */
INLINE Floats clip(Floats x, float limit) {
    return INTEL(min_ps)(spread(limit), INTEL(max_ps)(spread(-limit), x));
}

/* Return the larger of each pair, or NaN if either is one. */
INLINE Floats larger(Floats a, Floats b) { return (Floats)((Ints)INTEL(max_ps)(a, b) | (a != a)); }

/* Compute 2^x as 2^n 2^r, for a whole n and |r| <= 1/2, where this polynomial is good to 1e-7. */
INLINE Floats power_of_two(Floats x) {
    const float shift = 0x1.8p23f + 127; /* adding it leaves n + 127 in the lowest bits */
    x = clip(x, MAX_POWER);
    Floats shifted = x + shift, r = x - (shifted - shift);
    Floats tail = 0.0555073374f + r * (0.00967151281f + r * 0.00132647272f);
    Floats whole = (Floats)INTEL(slli_epi32)((Bits)shifted, 23);
    return (1 + r * (0.693146978f + r * (0.240222421f + r * tail))) * whole;
}

/* sigmoid(x) = 1 / (1 + decay(x)), and tanh(x) = (1 - decay(2 x)) / (1 + decay(2 x)). */
INLINE Floats decay(Floats x, float factor) { return power_of_two(x * (-LOG2_E * factor)); }

/* Tell whether all the indices lie from 0 to below `end`. */
INLINE int are_below(const long *indices, long count, long end) {
    for (long i = 0; i < count; i++)
        if (indices[i] < 0 || indices[i] >= end) return 0;
    return 1;
}

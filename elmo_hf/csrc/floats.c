/* x @ weight.T in fp32. The weights are read where they lie, so no copy can go stale. */
#include "vectors.h"

#define ROWS 6     /* by a panel: a tile, whose sums fill twelve of the sixteen registers */
#define DEPTH 512  /* inputs of a panel that are transposed together, into the cache */
#define FEW_ROWS 4 /* these do not repay the transposing */
#define RUNS 32    /* into which a thread cuts its outputs for few rows */
#define LINE 16    /* floats in a cache line */

typedef Floats Panel[DEPTH][2];

/* Eight rows of `weight` by up to eight inputs, turned so that each input has a vector. */
INLINE void transpose(Matrix weight, long row, long input, Floats (*to)[2], int half) {
    Floats a[LANES], b[LANES];
    UNROLLED for (int i = 0; i < LANES; i++)
        a[i] = load(at(weight, MIN(row + i, weight.rows - 1), input), weight.columns - input);
    UNROLLED for (int i = 0; i < LANES; i += 2) {
        b[i] = _mm256_unpacklo_ps(a[i], a[i + 1]);
        b[i + 1] = _mm256_unpackhi_ps(a[i], a[i + 1]);
    }
    UNROLLED for (int i = 0; i < LANES; i += 2) {
        int from = i / 4 * 4 + i % 4 / 2;
        a[i] = _mm256_shuffle_ps(b[from], b[from + 2], 0x44);
        a[i + 1] = _mm256_shuffle_ps(b[from], b[from + 2], 0xEE);
    }
    UNROLLED for (int i = 0; i < 4; i++) {
        to[i][half] = _mm256_permute2f128_ps(a[i], a[i + 4], 0x20);
        to[i + 4][half] = _mm256_permute2f128_ps(a[i], a[i + 4], 0x31);
    }
}

/* Meanwhile it fetches weights that are to be transposed next: from `ahead`, `pace` an input. */
INLINE void sum_rows(int rows, Matrix x, Panel panel, const float *ahead, long pace,
                     Floats result[][2]) {
    Floats sums[ROWS][2] = {0};
    _Pragma("GCC unroll 4") for (long k = 0; k < x.columns; k++) {
        __builtin_prefetch(ahead + k * pace, 0, 2);
        UNROLLED for (int i = 0; i < rows; i++) {
            Floats input = spread(*at(x, i, k));
            sums[i][0] += input * panel[k][0];
            sums[i][1] += input * panel[k][1];
        }
    }
    UNROLLED for (int i = 0; i < rows; i++) result[i][0] = sums[i][0], result[i][1] = sums[i][1];
}

APART void sum_tile(const Matrix *x, Panel panel, const float *ahead, long pace, Floats sums[][2]) {
    UNROLLED for (int known = 1; known <= ROWS; known++) /* a loop is compiled for each */
        if (x->rows == known) sum_rows(known, *x, panel, ahead, pace, sums);
}

/* What DEPTH inputs from `input` give to a panel of outputs from `column`. */
static void by_tiles(Matrix x, Matrix weight, const float *bias, Matrix out, int add, long column,
                     long input) {
    Panel panel;
    long depth = MIN(DEPTH, x.columns - input);
    long pace = depth < weight.stride ? 1 : 1 + (PANEL * ROWS - 1) / ROUND_UP(x.rows, ROWS);
    for (int half = 0; half < 2; half++)
        for (long k = 0; k < depth; k += LANES)
            transpose(weight, column + half * LANES, input + k, panel + k, half);
    for (long row = 0; row < x.rows; row += ROWS) {
        Floats sums[ROWS][2];
        Matrix tile = {at(x, row, input), MIN(ROWS, x.rows - row), depth, x.stride};
        const float *ahead = at(weight, column + PANEL + MIN(row / ROWS * pace, PANEL - 1), input);
        for (long i = 0; i < tile.rows; i++) __builtin_prefetch(at(out, row + i, column + LANES));
        sum_tile(&tile, panel, ahead, pace, sums);
        for (long i = 0; i < tile.rows; i++) {
            finish(sums[i][0], bias, add, out, row + i, column);
            finish(sums[i][1], bias, add, out, row + i, column + LANES);
        }
    }
}

/* LANES outputs of one row, as dot products. It fetches a share of the next weights, as memory
   sets the pace. */
INLINE Floats dots(Matrix x, long row, Matrix weight, long column) {
    Floats sums[LANES] = {0};
    const float *rows[LANES], *ahead = at(weight, column + LANES, 0);
    UNROLLED for (int i = 0; i < LANES; i++)
        rows[i] = at(weight, MIN(column + i, weight.rows - 1), 0);
    for (long k = 0, n = x.columns; n > 0; k += LANES, n -= LANES) {
        Floats inputs = load(at(x, row, k), n);
        for (long i = row * LINE; i < LANES * LANES; i += x.rows * LINE)
            __builtin_prefetch(ahead + LANES * k + i);
        UNROLLED for (int i = 0; i < LANES; i++) sums[i] += inputs * load(rows[i] + k, n);
    }
    UNROLLED for (int i = 0; i < 4; i++) sums[i] = _mm256_hadd_ps(sums[2 * i], sums[2 * i + 1]);
    Floats low = _mm256_hadd_ps(sums[0], sums[1]), high = _mm256_hadd_ps(sums[2], sums[3]);
    return _mm256_permute2f128_ps(low, high, 0x20) + _mm256_permute2f128_ps(low, high, 0x31);
}

static void by_dots(Matrix x, Matrix weight, const float *bias, Matrix out, int add, long first,
                    long end) {
    for (long column = first; column < end; column += LANES)
        for (long row = 0; row < x.rows; row++)
            finish(dots(x, row, weight, column), bias, add, out, row, column);
}

/* Few rows take their outputs in runs, and `backwards` starts with the last: after a call that
   went forwards, its weights are still in the cache. */
void multiply_floats(Matrix x, Matrix weight, const float *bias, Matrix out, int add,
                     int backwards, int threads) {
    long parts = threads_for(x, out, threads);
    long share = ROUND_UP(out.columns, parts * PANEL) / parts;
    long run = ROUND_UP(1 + share / RUNS, LANES);
#pragma omp parallel for num_threads(parts)
    for (long first = 0; first < out.columns; first += share) {
        long end = MIN(first + share, out.columns);
        if (x.rows <= FEW_ROWS)
            for (long i = 0; i < RUNS; i++) {
                long column = first + run * (backwards ? RUNS - 1 - i : i);
                by_dots(x, weight, bias, out, add, column, MIN(column + run, end));
            }
        else
            for (long input = 0; input < x.columns; input += DEPTH)
                for (long column = first; column < end; column += PANEL)
                    by_tiles(x, weight, input ? NULL : bias, out, add || input, column, input);
    }
}

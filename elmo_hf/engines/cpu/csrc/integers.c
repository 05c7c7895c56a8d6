/* Compute x @ weight.T in 8-bit integers, with a scale for each row of either. */
#include <cpuid.h>
#include <stdlib.h>

#include "linear.h"

#define LEVELS 127
#define ZERO 128       /* the inputs must have no sign */
#define AHEAD 4096     /* bytes of weights that are fetched early */
#define HELD (1 << 17) /* bytes of inputs that are multiplied together, in the L2 cache */

INLINE Bits spread_four(const uint8_t *x) { return INTEL(broadcastd_epi32)(_mm_loadu_si32(x)); }

/* ROWS by a panel is a tile, which with its factors fills the registers. `add_products` adds what
   STRIDE inputs give to a vector of outputs. */
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
#define ROWS 6
#define STRIDE 4

INLINE Ints add_products(Ints sums, const uint8_t *x, const Ints *levels) {
    return (Ints)DOT_BYTES((Bits)sums, spread_four(x), (Bits)levels[0]);
}
#else
#define ROWS 4
#define STRIDE 8

/* Four products are summed in 16 bits: int8.py sees to it that they fit. */
INLINE Ints add_products(Ints sums, const uint8_t *x, const Ints *levels) {
    Bits first = INTEL(maddubs_epi16)(spread_four(x), (Bits)levels[0]);
    Bits second = INTEL(maddubs_epi16)(spread_four(x + 4), (Bits)levels[WIDTH]);
    return sums + (Ints)INTEL(madd_epi16)(INTEL(add_epi16)(first, second), INTEL(set1_epi16)(1));
}
#endif

/* Raise this and its twin in native.py when a structure or a function's arguments change. */
int interface_version(void) { return 2; }

int lanes(void) { return LANES; }

int panel_outputs(void) { return PANEL; }

/* Tell whether this CPU has VNNI for vectors of this width. */
int cpu_has_vnni(void) {
    unsigned a, b, c, d;
    if (LANES == 16) return __get_cpuid_count(7, 0, &a, &b, &c, &d) && c & 1 << 11;
    return __get_cpuid_count(7, 1, &a, &b, &c, &d) && a & 1 << 4;
}

/* Round a row to bytes. Return the value of a level, which is NaN if an input is not finite. */
static float quantize(const float *x, long count, uint8_t *levels) {
    Floats most = spread(1e-30f), faults = {0};
    for (long k = 0; k < count; k += LANES) {
        Floats inputs = load(x + k, count - k);
        most = INTEL(max_ps)(most, INTEL(andnot_ps)(spread(-0.0f), inputs));
        faults += inputs * 0;
    }
    float largest = 0, fault = 0;
    for (int i = 0; i < LANES; i++) largest = MAX(largest, most[i]), fault += faults[i];
    for (long k = 0; k < count; k += LANES) {
        Floats shifted = load(x + k, count - k) * (LEVELS / largest) + ZERO;
        store_bytes(levels + k, INTEL(cvtps_epi32)(shifted));
    }
    return largest / LEVELS + fault;
}

/* These are some rows of inputs, rounded. */
typedef struct {
    uint8_t *levels; /* (rows, depth) */
    float *steps;    /* (rows,) the value of a level */
    long depth;
} Inputs;

INLINE void sum_rows(int rows, const uint8_t *x, long depth, const Ints *panel,
                     Ints result[][WIDTH]) {
    Ints sums[ROWS][WIDTH] = {0};
    for (long k = 0; k < depth; k += STRIDE) {
        UNROLLED for (int i = 0; i < STRIDE * PANEL; i += 4 * LINE)
            __builtin_prefetch((const char *)panel + AHEAD + i);
        UNROLLED for (int i = 0; i < rows; i++)
            UNROLLED for (int j = 0; j < WIDTH; j++)
                sums[i][j] = add_products(sums[i][j], x + i * depth + k, panel + j);
        panel += STRIDE / 4 * WIDTH;
    }
    UNROLLED for (int i = 0; i < rows; i++)
        UNROLLED for (int j = 0; j < WIDTH; j++) result[i][j] = sums[i][j];
}

APART void sum_tile(long rows, const uint8_t *x, long depth, const Ints *panel,
                    Ints sums[][WIDTH]) {
    UNROLLED for (int known = 1; known <= ROWS; known++) /* a loop is compiled for each */
        if (rows == known) sum_rows(known, x, depth, panel, sums);
}

/* Compute a panel of outputs from `column`, for every row of `out`. */
INLINE void by_tiles(const Linear *layer, Inputs x, Matrix out, long column) {
    const Ints *panel = (const Ints *)layer->weights + column * x.depth / sizeof(Ints);
    Ints zeros[WIDTH];
    Floats steps[WIDTH], bias[WIDTH] = {0};
    UNROLLED for (long j = 0, first = column; j < WIDTH; j++, first += LANES) {
        zeros[j] = ZERO * layer->sums[first / LANES];
        steps[j] = load(layer->steps + first, LANES);
        if (layer->bias) bias[j] = load(layer->bias + first, out.columns - first);
    }
    for (long row = 0; row < out.rows; row += ROWS) {
        Ints sums[ROWS][WIDTH];
        long rows = MIN(ROWS, out.rows - row);
        sum_tile(rows, x.levels + row * x.depth, x.depth, panel, sums);
        for (long i = 0; i < rows; i++) {
            fetch_panel(at(out, row + i, column + PANEL + LANES));
            UNROLLED for (long j = 0, first = column; j < WIDTH; j++, first += LANES) {
                Floats sum = INTEL(cvtepi32_ps)((Bits)(sums[i][j] - zeros[j])) * x.steps[row + i];
                store(at(out, row + i, first), sum * steps[j] + bias[j], out.columns - first);
            }
        }
    }
}

/* Round the rows of `x` into `inputs`, and multiply them. */
static void by_panels(const Linear *layer, Matrix x, Inputs inputs, Matrix out) {
#pragma omp for
    for (long i = 0; i < x.rows; i++)
        inputs.steps[i] = quantize(at(x, i, 0), x.columns, inputs.levels + i * inputs.depth);
#pragma omp for nowait
    for (long column = 0; column < out.columns; column += PANEL)
        by_tiles(layer, inputs, out, column);
}

Status multiply_integers(const Linear *layer, Matrix x, Matrix out, int threads) {
    long depth = ROUND_UP(x.columns, LANES), height = MIN(x.rows, ROUND_UP(1 + HELD / depth, ROWS));
    float *steps = malloc(height * (sizeof(float) + depth) + 1);
    if (!steps) return NO_MEMORY;
    Inputs inputs = {(uint8_t *)(steps + height), steps, depth};
    for (long top = 0; top < x.rows; top += height) {
        long rows = MIN(height, x.rows - top);
        Matrix from = part_of(x, top, rows, 0, x.columns);
        Matrix to = part_of(out, top, rows, 0, out.columns);
        int parts = threads_for(from, to, threads);
        ON_THREADS(parts, by_panels(layer, from, inputs, to));
    }
    free(steps);
    return DONE;
}

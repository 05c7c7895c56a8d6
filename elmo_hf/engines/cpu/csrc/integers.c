/* Compute x @ weight.T in 8-bit integers, with a scale for each row of either. */
#include <cpuid.h>
#include <stdlib.h>

#include "vectors.h"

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

/* native.py packs this. Inputs are padded to a multiple of LANES, and outputs of PANEL. */
typedef struct {
    const Ints *levels; /* (outputs / PANEL, inputs / 4, PANEL, 4) bytes */
    const float *steps; /* (outputs,) the value of a level */
    const Ints *sums;   /* (outputs,) of the levels */
} Weight;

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

/* Return 0 if there is no memory for the inputs' levels. */
int multiply_integers(Matrix x, Weight weight, const float *bias, Matrix out, int add,
                      int threads) {
    long depth = ROUND_UP(x.columns, LANES), height = ROUND_UP(1 + HELD / depth, ROWS);
    float *steps = malloc(MIN(height, x.rows) * (sizeof(float) + depth) + 1);
    if (!steps) return 0;
    uint8_t *levels = (uint8_t *)(steps + MIN(height, x.rows));
#pragma omp parallel num_threads(threads_for(x, out, threads))
    for (long top = 0; top < x.rows; top += height) {
        long count = MIN(height, x.rows - top);
#pragma omp for
        for (long i = 0; i < count; i++)
            steps[i] = quantize(at(x, top + i, 0), x.columns, levels + i * depth);
#pragma omp for
        for (long column = 0; column < out.columns; column += PANEL) {
            const Ints *panel = weight.levels + column * depth / sizeof(Ints);
            for (long row = 0; row < count; row += ROWS) {
                Ints sums[ROWS][WIDTH];
                long rows = MIN(ROWS, count - row);
                sum_tile(rows, levels + row * depth, depth, panel, sums);
                for (long i = 0; i < rows; i++) {
                    fetch_panel(at(out, top + row + i, column + PANEL + LANES));
                    UNROLLED for (long j = 0, first = column; j < WIDTH; j++, first += LANES) {
                        Ints whole = sums[i][j] - ZERO * weight.sums[first / LANES];
                        Floats sum = INTEL(cvtepi32_ps)((Bits)whole) * steps[row + i];
                        sum *= load(weight.steps + first, LANES);
                        finish(sum, bias, add, out, top + row + i, first);
                    }
                }
            }
        }
    }
    free(steps);
    return 1;
}

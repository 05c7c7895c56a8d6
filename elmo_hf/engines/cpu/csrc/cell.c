/* Compute the part of `Lstm.step` between its two products, in one pass over the gates. */
#include "vectors.h"

#define FLAT 30.0f /* past this, a sigmoid is within 1e-13 of its limit */
#define SHARED_CELLS 16384 /* the fewest that repay a second thread */

/* A NaN stays one, as these instructions then give their second operand. */
INLINE Floats clip(Floats x, float limit) {
    return INTEL(min_ps)(spread(limit), INTEL(max_ps)(spread(-limit), x));
}

/* Compute 2^n e^r for a whole n and |r| <= ln(2) / 2, where a Taylor series is good to 2e-7. */
INLINE Floats exponential(Floats x) {
    Bits n = INTEL(cvtps_epi32)(x * 1.44269504f);
    Floats r = x - INTEL(cvtepi32_ps)(n) * 0.693147181f;
    Floats tail = 1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720)));
    Floats power = (Floats)(((Ints)n + 127) << 23);
    return (1 + r * (1 + r * (0.5f + r * tail))) * power;
}

INLINE Floats sigmoid(Floats x) { return 1 / (1 + exponential(clip(-x, FLAT))); }

INLINE Floats hyperbolic_tangent(Floats x) { return 2 * sigmoid(x + x) - 1; }

/* gates: (rows, 4 * size). cell, which is updated, and out: (rows, size). */
void advance_cell(Matrix gates, Matrix cell, Matrix out, float limit, int threads) {
    long size = cell.columns;
#pragma omp parallel for num_threads(cell.rows * size < SHARED_CELLS ? 1 : threads)
    for (long row = 0; row < cell.rows; row++) {
        const float *write = at(gates, row, 0), *candidate = write + size;
        const float *forget = candidate + size, *read = forget + size;
        float *held = at(cell, row, 0), *shown = at(out, row, 0);
        for (long i = 0, n = size; n > 0; i += LANES, n -= LANES) {
            Floats kept = sigmoid(load(forget + i, n) + 1) * load(held + i, n);
            Floats added = sigmoid(load(write + i, n)) * hyperbolic_tangent(load(candidate + i, n));
            store(held + i, clip(kept + added, limit), n);
        }
        for (long i = 0, n = size; n > 0; i += LANES, n -= LANES)
            store(shown + i, sigmoid(load(read + i, n)) * hyperbolic_tangent(load(held + i, n)), n);
    }
}

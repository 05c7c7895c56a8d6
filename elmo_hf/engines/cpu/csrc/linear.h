/* Declare the products with a linear layer, which floats.c and integers.c compute. */
#pragma once

#include "vectors.h"

/* For integers, native.py pads the inputs to a multiple of LANES, and the outputs of PANEL. */
typedef struct {
    void *weights;      /* (outputs, inputs) floats, or (panels, inputs / 4, PANEL, 4) bytes */
    const float *bias;  /* (outputs,), or null */
    const float *steps; /* (outputs,) the value of a level. It is null for floats */
    const Ints *sums;   /* (outputs,) of the levels */
} Linear;

INTERNAL void multiply_floats(const Linear *, Matrix x, Matrix out, int backwards, int threads);
INTERNAL Status multiply_integers(const Linear *, Matrix x, Matrix out, int threads);

INLINE Status multiply(const Linear *layer, Matrix x, Matrix out, int backwards, int threads) {
    if (layer->steps) return multiply_integers(layer, x, out, threads);
    multiply_floats(layer, x, out, backwards, threads);
    return DONE;
}

INLINE int threads_for(Matrix x, Matrix out, int most) {
    return MAX(1, MIN(most, x.rows * x.columns * out.columns / THREAD_WORK));
}

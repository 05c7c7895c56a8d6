/* Run LSTMs over many steps. `Kernels.recur` in kernels.py states `run_lstm` in torch. */
#include <stdlib.h>
#include <string.h>

#include "linear.h"

#define SHARED_CELLS 16384 /* the fewest that repay a second thread */

/* This is `PreparedLstm` of kernels.py. Without a projection, that layer's weights are null. */
typedef struct {
    Linear input, recurrent, projection;
    long size, cell_size, candidate, forget;
    float gain, forget_bias, cell_clip, projection_clip;
} Lstm;

/* And this is its `Block`. */
typedef struct {
    Matrix gates;
    const long *slots, *sizes, *parents;
    long steps, parented; /* the lengths of `sizes` and `parents` */
} Block;

typedef struct {
    Matrix hidden;  /* (rows of the last step, size), with null data for zeros */
    Matrix cells;   /* (most rows, cell_size) */
    Matrix scratch; /* (most rows, 5 * cell_size + size) */
} State;

/* Compute sigmoid(x) * tanh(y) from decay(x) and decay(2 y), with one division. */
INLINE Floats gated_tangent(Floats x, Floats y) { return (1 - y) / ((1 + x) * (1 + y)); }

/* Do the gate arithmetic of `Lstm.step` for one row, whose gates are the sums of `a` and `b`. */
INLINE void advance_cell(Lstm lstm, const float *a, const float *b, float *cell, float *out) {
    long size = lstm.cell_size;
#define GATE(place) (load(a + (place) * size + i, n) + load(b + (place) * size + i, n))
    for (long i = 0, n = size; n > 0; i += LANES, n -= LANES) {
        Floats write = decay(GATE(0), lstm.gain);
        Floats candidate = decay(GATE(lstm.candidate), 2 * lstm.gain);
        Floats forget = decay(GATE(lstm.forget) + lstm.forget_bias / lstm.gain, lstm.gain);
        Floats next = load(cell + i, n) / (1 + forget) + gated_tangent(write, candidate);
        store(cell + i, clip(next, lstm.cell_clip), n);
    }
    for (long i = 0, n = size; n > 0; i += LANES, n -= LANES)
        store(out + i, gated_tangent(decay(GATE(3), lstm.gain), decay(load(cell + i, n), 2)), n);
}

static void advance_cells(const Lstm *lstm, Matrix given, const long *slots, Matrix gates,
                          Matrix cells, Matrix out) {
#pragma omp for nowait
    for (long i = 0; i < out.rows; i++) {
        const float *input = at(given, slots[i], 0);
        advance_cell(*lstm, input, at(gates, i, 0), at(cells, i, 0), at(out, i, 0));
    }
}

static void clip_rows(Matrix x, float limit) {
    for (long row = 0; row < x.rows; row++)
        for (long i = 0, n = x.columns; n > 0; i += LANES, n -= LANES)
            store(at(x, row, i), clip(load(at(x, row, i), n), limit), n);
}

/* Write the product with a state of zeros, which is the bias, without reading the weights. */
static void multiply_zeros(const Linear *layer, Matrix out) {
    for (long row = 0; row < out.rows; row++)
        if (layer->bias) memcpy(at(out, row, 0), layer->bias, out.columns * sizeof(float));
        else memset(at(out, row, 0), 0, out.columns * sizeof(float));
}

/* Take one step for the rows of `out`, whose input products are `given[slots]`. */
static Status take_step(const Lstm *lstm, Matrix given, const long *slots, State *state, Matrix out,
                        long time, int threads) {
    long rows = out.rows, size = lstm->cell_size;
    Matrix gates = part_of(state->scratch, 0, rows, 0, 4 * size), gated = out;
    if (lstm->projection.weights) gated = part_of(state->scratch, 0, rows, 4 * size, size);
    Matrix hidden = part_of(state->hidden, 0, rows, 0, lstm->size);
    if (!hidden.data) multiply_zeros(&lstm->recurrent, gates);
    else if (multiply(&lstm->recurrent, hidden, gates, time % 2, threads)) return NO_MEMORY;
    int parts = rows * size < SHARED_CELLS ? 1 : threads;
    ON_THREADS(parts, advance_cells(lstm, given, slots, gates, state->cells, gated));
    if (lstm->projection.weights) {
        if (multiply(&lstm->projection, gated, out, time % 2, threads)) return NO_MEMORY;
        clip_rows(out, lstm->projection_clip);
    }
    state->hidden = out;
    return DONE;
}

/* Copy the rows of `from` that `index` names, or else its first rows. */
static Matrix copy_rows(Matrix from, const long *index, Matrix to) {
    for (long i = 0; i < to.rows; i++)
        memcpy(at(to, i, 0), at(from, index ? index[i] : i, 0), to.columns * sizeof(float));
    return to;
}

/* Give each row the state of its parent. */
static void inherit(State *state, const long *parents, long rows) {
    long size = state->cells.columns;
    Matrix cells = copy_rows(state->cells, parents, part_of(state->scratch, 0, rows, 0, size));
    copy_rows(cells, NULL, part_of(state->cells, 0, rows, 0, size));
    Matrix hidden = part_of(state->scratch, 0, rows, 5 * size, state->hidden.columns);
    state->hidden = copy_rows(state->hidden, parents, hidden);
}

/* Take the steps of a block. `out` is (its rows, size). */
Status run_lstm(const Lstm *lstm, const Block *block, State *state, Matrix out, int threads) {
    if (!are_below(block->slots, out.rows, block->gates.rows)) return BAD_INDEX;
    for (long time = 0, first = 0; time < block->steps; first += block->sizes[time++]) {
        long rows = block->sizes[time], before = MIN(state->hidden.rows, state->cells.rows);
        if (rows > state->cells.rows || first + rows > out.rows) return BAD_INDEX;
        if (state->hidden.data && first + rows <= block->parented) {
            if (!are_below(block->parents + first, rows, before)) return BAD_INDEX;
            inherit(state, block->parents + first, rows);
        }
        if (state->hidden.data && rows > state->hidden.rows) return BAD_INDEX;
        Matrix next = part_of(out, first, rows, 0, out.columns);
        if (take_step(lstm, block->gates, block->slots + first, state, next, time, threads))
            return NO_MEMORY;
    }
    return DONE;
}

/* Read the rows of `x` in order, from zeros. */
static Status read_rows(const Lstm *lstm, Matrix x, Matrix out, int threads) {
    long size = lstm->cell_size, stride = 4 * size + LINE;
    float *memory = malloc((x.rows * stride + 6 * size) * sizeof(float));
    if (!memory) return NO_MEMORY;
    Matrix gates = {memory, x.rows, 4 * size, stride};
    float *cells = memset(memory + x.rows * stride, 0, size * sizeof(float));
    State state = {.cells = {cells, 1, size, size}, .scratch = {cells + size, 1, 5 * size, 0}};
    Status status = multiply(&lstm->input, x, gates, 0, threads);
    for (long time = 0; time < x.rows && !status; time++) {
        Matrix next = part_of(out, time, 1, 0, lstm->size);
        status = take_step(lstm, gates, &time, &state, next, time, threads);
    }
    free(memory);
    return status;
}

/* View the first `rows` of a matrix as a direction reads it: the backward one starts at its end. */
INLINE Matrix in_order(Matrix m, int direction, long rows) {
    if (!direction) return part_of(m, 0, rows, 0, m.columns);
    return (Matrix){at(m, m.rows - 1, 0), rows, m.columns, -m.stride};
}

/* Read one sentence with both stacks of `lstms`, which is (2, depth). Each takes `steps` words.
   x: (words, inputs). The last columns of `out` get (words, depth, 2, size). */
Status read_sentence(const Lstm *lstms, int depth, int skips, Matrix x, Matrix out, int steps,
                     int threads) {
    long size = lstms->size;
    out.data += out.columns - depth * 2 * size;
    for (int direction = 0; direction < 2; direction++) {
        Matrix below = in_order(x, direction, steps), layers = in_order(out, direction, steps);
        for (long level = 0; level < depth; level++) {
            Matrix layer = part_of(layers, 0, steps, (2 * level + direction) * size, size);
            const Lstm *lstm = lstms + direction * depth + level;
            if (read_rows(lstm, below, layer, threads)) return NO_MEMORY;
            if (skips && level > 0)
                for (long row = 0; row < steps; row++)
                    for (long i = 0; i < size; i++) *at(layer, row, i) += *at(below, row, i);
            below = layer;
        }
    }
    return DONE;
}

Status run_linear(const Linear *layer, Matrix x, Matrix out, int threads) {
    return multiply(layer, x, out, 0, threads);
}

/* Compute x @ weight.T in fp32. The weights are read where they lie, so no copy can go stale. */
#include "linear.h"

#define ROWS 6     /* by a panel: a tile, whose sums fill three quarters of the registers */
#define DEPTH 512  /* inputs of a panel that are transposed together, into the cache */
#define FEW_ROWS 4 /* these do not repay the transposing */
#define AHEAD 256  /* weights by which their fetching leads, beyond the next rows */
#define RUNS 32    /* into which a thread cuts its outputs for few rows */

typedef Floats Panel[DEPTH][WIDTH];

/* Finish a vector of a product: add it to what `out` holds, or else to the bias, if any. */
INLINE void finish(Floats sum, const float *bias, int add, Matrix out, long row, long column) {
    long count = out.columns - column;
    if (add) sum += load(at(out, row, column), count);
    else if (bias) sum += load(bias + column, count);
    store(at(out, row, column), sum, count);
}

/* Transpose LANES rows of `weight` by up to LANES inputs, so that each input has a vector. */
INLINE void transpose(Matrix weight, long row, long input, Floats (*to)[WIDTH], int part) {
    Floats a[LANES], b[LANES];
    UNROLLED for (int i = 0; i < LANES; i++)
        a[i] = load(at(weight, MIN(row + i, weight.rows - 1), input), weight.columns - input);
    UNROLLED for (int i = 0; i < LANES; i += 2) {
        b[i] = INTEL(unpacklo_ps)(a[i], a[i + 1]);
        b[i + 1] = INTEL(unpackhi_ps)(a[i], a[i + 1]);
    }
    UNROLLED for (int i = 0; i < LANES; i += 2) {
        int from = i / 4 * 4 + i % 4 / 2;
        a[i] = INTEL(shuffle_ps)(b[from], b[from + 2], 0x44);
        a[i + 1] = INTEL(shuffle_ps)(b[from], b[from + 2], 0xEE);
    }
    UNROLLED for (int span = 4; span < LANES; span *= 2)
        UNROLLED for (int i = 0; i < LANES; i++)
            if (!(i & span)) {
                Floats even = even_blocks(a[i], a[i + span]);
                a[i + span] = odd_blocks(a[i], a[i + span]), a[i] = even;
            }
    UNROLLED for (int i = 0; i < LANES; i++) to[i][part] = a[i];
}

/* Multiply rows by a panel, and meanwhile fetch `ahead`: the weights to be transposed next. */
INLINE void sum_rows(int rows, Matrix x, Panel panel, Matrix ahead, Floats result[][WIDTH]) {
    Floats sums[ROWS][WIDTH] = {0};
    long run = 1 + (x.columns - 1) / ahead.rows;
    for (long first = 0; first < x.columns; first += run, ahead.data += ahead.stride) {
        _Pragma("GCC unroll 4") for (long k = first, end = MIN(k + run, x.columns); k < end; k++) {
            __builtin_prefetch(ahead.data + (k - first) * ahead.rows, 0, 2);
            UNROLLED for (int i = 0; i < rows; i++)
                UNROLLED for (int j = 0; j < WIDTH; j++)
                    sums[i][j] += spread(*at(x, i, k)) * panel[k][j];
        }
    }
    UNROLLED for (int i = 0; i < rows; i++)
        UNROLLED for (int j = 0; j < WIDTH; j++) result[i][j] = sums[i][j];
}

APART void sum_tile(const Matrix *x, Panel panel, const Matrix *ahead, Floats sums[][WIDTH]) {
    UNROLLED for (int known = 1; known <= ROWS; known++) /* a loop is compiled for each */
        if (x->rows == known) sum_rows(known, *x, panel, *ahead, sums);
}

/* Compute what DEPTH inputs from `input` give to a panel of outputs from `column`. */
static void by_tiles(Matrix x, Matrix weight, const float *bias, Matrix out, long column,
                     long input) {
    Panel panel;
    long depth = MIN(DEPTH, x.columns - input);
    long pace = MIN(LINE, 1 + (PANEL * ROWS - 1) / ROUND_UP(x.rows, ROWS)); /* rows, for a tile */
    for (int part = 0; part < WIDTH; part++)
        for (long k = 0; k < depth; k += LANES)
            transpose(weight, column + part * LANES, input + k, panel + k, part);
    for (long row = 0; row < x.rows; row += ROWS) {
        Floats sums[ROWS][WIDTH];
        long next = column + PANEL + MIN(row / ROWS * pace, PANEL - 1);
        Matrix tile = {at(x, row, input), MIN(ROWS, x.rows - row), depth, x.stride};
        Matrix ahead = {at(weight, next, input), pace, depth, weight.stride};
        for (long i = 0; i < tile.rows; i++) fetch_panel(at(out, row + i, column + LANES));
        sum_tile(&tile, panel, &ahead, sums);
        for (long i = 0; i < tile.rows; i++)
            UNROLLED for (int j = 0; j < WIDTH; j++)
                finish(sums[i][j], bias, input > 0, out, row + i, column + j * LANES);
    }
}

/* Add up each vector, and return the sums in one vector. */
INLINE Floats totals(Floats sums[LANES]) {
    UNROLLED for (int count = LANES / 2; count; count /= 2)
        UNROLLED for (int i = 0; i < count; i++) {
            Floats a = sums[2 * i], b = sums[2 * i + 1];
            if (count < LANES / 4) sums[i] = even_blocks(a, b) + odd_blocks(a, b);
            else sums[i] = INTEL(shuffle_ps)(a, b, 0x88) + INTEL(shuffle_ps)(a, b, 0xDD);
        }
    return sums[0];
}

/* Add what `count` inputs from `k`, at most a LINE, give to some rows of weights. Each vector of
   the line has its own sum, so that no addition waits for another. */
INLINE void add_line(Floats sums[][LINE / LANES], const float *x, const float *rows[], long k,
                     long count) {
    UNROLLED for (int j = 0; j < LINE; j += LANES) {
        Floats inputs = load(x + k + j, count - j);
        UNROLLED for (int i = 0; i < DOT_ROWS; i++)
            sums[i][j / LANES] += inputs * load(rows[i] + k + j, count - j);
    }
}

/* Compute the dot products of `x` with up to LANES rows of weights. Memory sets the pace, so this
   may fetch the next rows meanwhile. */
INLINE Floats dots(const float *x, Matrix weight, int fetches) {
    Floats sums[LANES];
    long whole = weight.columns / LINE * LINE;
    UNROLLED for (int first = 0; first < LANES; first += DOT_ROWS) {
        Floats parts[DOT_ROWS][LINE / LANES] = {0};
        const float *rows[DOT_ROWS], *ahead = at(weight, first + DOT_ROWS, AHEAD);
        UNROLLED for (int i = 0; i < DOT_ROWS; i++)
            rows[i] = at(weight, MIN(first + i, weight.rows - 1), 0);
        for (long k = 0; k < whole; k += LINE) {
            UNROLLED for (int i = 0; i < DOT_ROWS; i++)
                if (fetches) __builtin_prefetch(ahead + DOT_ROWS * k + i * LINE);
            add_line(parts, x, rows, k, LINE);
        }
        if (whole < weight.columns) add_line(parts, x, rows, whole, weight.columns - whole);
        UNROLLED for (int i = 0; i < DOT_ROWS; i++) {
            sums[first + i] = parts[i][0];
            UNROLLED for (int j = 1; j < LINE / LANES; j++) sums[first + i] += parts[i][j];
        }
    }
    return totals(sums);
}

APART void by_dots(Matrix x, Matrix weight, const float *bias, Matrix out, long column, long end) {
    if (x.rows == 1) /* as in every step of one sentence, so a loop is compiled for this */
        for (; column + LANES <= end; column += LANES) {
            Matrix rows = part_of(weight, column, LANES, 0, weight.columns);
            finish(dots(x.data, rows, DOTS_FETCH), bias, 0, out, 0, column);
        }
    for (; column < end; column += LANES) {
        Matrix rows = part_of(weight, column, MIN(LANES, end - column), 0, weight.columns);
        for (long row = 0; row < x.rows; row++)
            finish(dots(at(x, row, 0), rows, DOTS_FETCH && !row), bias, 0, out, row, column);
    }
}

/* Few rows take their outputs in runs, and `backwards` starts with the last: after a call that
   went forwards, its weights are still in the cache. */
static void by_shares(const Linear *layer, Matrix x, Matrix out, int backwards, long parts) {
    Matrix weight = {layer->weights, out.columns, x.columns, x.columns};
    long share = ROUND_UP(out.columns, parts * PANEL) / parts;
    long run = ROUND_UP(1 + share / RUNS, LANES);
#pragma omp for nowait
    for (long first = 0; first < out.columns; first += share) {
        long end = MIN(first + share, out.columns);
        if (x.rows <= FEW_ROWS)
            for (long i = 0; i < RUNS; i++) {
                long column = first + run * (backwards ? RUNS - 1 - i : i);
                by_dots(x, weight, layer->bias, out, column, MIN(column + run, end));
            }
        else
            for (long input = 0; input < x.columns; input += DEPTH)
                for (long column = first; column < end; column += PANEL)
                    by_tiles(x, weight, layer->bias, out, column, input);
    }
}

void multiply_floats(const Linear *layer, Matrix x, Matrix out, int backwards, int threads) {
    int parts = threads_for(x, out, threads);
    ON_THREADS(parts, by_shares(layer, x, out, backwards, parts));
}

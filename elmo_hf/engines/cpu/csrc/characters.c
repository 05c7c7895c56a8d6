/* Read the characters of words: convolutions, each filter's maximum, an activation and highways.
   What a character adds at each offset in a window is computed once, and a window is then the sum
   of such vectors. */
#include <math.h>
#include <stdlib.h>

#include "linear.h"

typedef struct {
    const float *weight, *bias; /* (filters, character size, width) and (filters,) */
    long filters, width;
} Convolution;

typedef struct {
    Matrix vectors; /* (alphabet, character size) */
    const Convolution *convolutions;
    const Linear *highways; /* (depth, 2): the gate and the transform of each */
    long count, depth;      /* of the convolutions, and of the highways */
    long reads_padding;     /* or else the windows lie inside a word, which has 0 after its end */
    long squashes;          /* with tanh, in place of a ReLU */
    float gain;             /* of the vectors, and of the activation */
} Speller;

typedef struct {
    const long *ids; /* (count, columns) */
    long count, columns;
    long *lengths;    /* (count,) */
    long *characters; /* (distinct,) the ids that occur */
    long *places;     /* (alphabet,) in `characters` */
    long distinct;
} Words;

typedef Floats Panel[WIDTH];

/* Find the words' lengths and their distinct characters. */
static void survey(const Speller *speller, Words *words) {
    for (long id = 0; id < speller->vectors.rows; id++) words->places[id] = -1;
    for (long word = 0; word < words->count; word++) {
        const long *ids = words->ids + word * words->columns;
        long before_padding = 0, nonzero = 0;
        for (long i = 0; i < words->columns; i++) {
            if (ids[i] != ids[words->columns - 1]) before_padding = i + 1;
            nonzero += ids[i] != 0;
            if (words->places[ids[i]] >= 0) continue;
            words->places[ids[i]] = words->distinct;
            words->characters[words->distinct++] = ids[i];
        }
        words->lengths[word] = speller->reads_padding ? before_padding : nonzero;
    }
}

/* Fill `table`, which is (distinct characters, width), for a panel of filters from `first`. */
static void tabulate(const Speller *speller, Convolution convolution, long first, Words words,
                     Panel *weights, Panel *table) {
    long width = convolution.width, size = speller->vectors.columns;
    for (long i = 0; i < PANEL; i++) {
        long filter = MIN(first + i, convolution.filters - 1);
        for (long k = 0; k < size * width; k++)
            weights[k][i / LANES][i % LANES] = convolution.weight[filter * size * width + k];
    }
    for (long place = 0; place < words.distinct; place++) {
        const float *vector = at(speller->vectors, words.characters[place], 0);
        for (long offset = 0; offset < width; offset++) {
            Floats sums[WIDTH] = {0};
            for (long k = 0; k < size; k++)
                UNROLLED for (int j = 0; j < WIDTH; j++)
                    sums[j] += vector[k] * weights[k * width + offset][j];
            UNROLLED for (int j = 0; j < WIDTH; j++)
                table[place * width + offset][j] = speller->gain * sums[j];
        }
    }
}

INLINE Floats activate(const Speller *speller, Floats x) {
    if (speller->squashes) return speller->gain * (2 / (1 + decay(x, 2)) - 1);
    return speller->gain * larger(x, spread(0));
}

/* Write a panel of outputs from `first`. Without a window, the maximum is minus infinity. */
static void pool_panel(const Speller *speller, Convolution convolution, long first, Words words,
                       Panel *table, Matrix out) {
    long width = convolution.width;
    long overhang = speller->reads_padding ? width : 0; /* one window of padding stands for all */
    for (long word = 0; word < words.count; word++) {
        const long *ids = words.ids + word * words.columns;
        long span = MIN(words.lengths[word] + overhang, words.columns);
        Floats best[WIDTH];
        UNROLLED for (int j = 0; j < WIDTH; j++) best[j] = spread(-INFINITY);
        for (long start = 0; start + width <= span; start++) {
            Floats sums[WIDTH] = {0};
            for (long offset = 0; offset < width; offset++)
                UNROLLED for (int j = 0; j < WIDTH; j++)
                    sums[j] += table[words.places[ids[start + offset]] * width + offset][j];
            UNROLLED for (int j = 0; j < WIDTH; j++) best[j] = larger(sums[j], best[j]);
        }
        UNROLLED for (long j = 0, column = first; j < WIDTH; j++, column += LANES) {
            long n = convolution.filters - column;
            Floats maximum = best[j] + load(convolution.bias + column, n);
            store(at(out, word, column), activate(speller, maximum), n);
        }
    }
}

/* Take this thread's share of the panels of every convolution. */
static Status pool_share(const Speller *speller, Words words, Matrix out) {
    long widest = 1;
    for (long i = 0; i < speller->count; i++) widest = MAX(widest, speller->convolutions[i].width);
    long rows = (words.distinct + speller->vectors.columns) * widest;
    Panel *table = aligned_alloc(sizeof(Panel), rows * sizeof(Panel));
    for (long i = 0; i < speller->count; i++) {
        Convolution convolution = speller->convolutions[i];
#pragma omp for nowait
        for (long first = 0; first < convolution.filters; first += PANEL)
            if (table) {
                Panel *weights = table + words.distinct * widest;
                tabulate(speller, convolution, first, words, weights, table);
                pool_panel(speller, convolution, first, words, table, out);
            }
        out.data += convolution.filters;
    }
    Status status = table ? DONE : NO_MEMORY;
    free(table);
    return status;
}

static Status pool(const Speller *speller, const long *ids, long columns, Matrix out, int threads) {
    long alphabet = speller->vectors.rows;
    long *memory = malloc((2 * alphabet + out.rows) * sizeof(long));
    if (!memory) return NO_MEMORY;
    Words words = {ids, out.rows, columns, memory + 2 * alphabet, memory + alphabet, memory, 0};
    survey(speller, &words);
    int status = DONE;
#pragma omp parallel num_threads(threads) reduction(max : status)
    status = pool_share(speller, words, out);
    free(memory);
    return status;
}

/* Compute `Highway.forward` in place. `scratch` is (words, 2 * filters). */
static Status cross_highway(const Linear layers[2], Matrix x, Matrix scratch, int threads) {
    Matrix gates = part_of(scratch, 0, x.rows, 0, x.columns);
    Matrix changed = part_of(scratch, 0, x.rows, x.columns, x.columns);
    if (multiply(layers, x, gates, 0, threads) || multiply(layers + 1, x, changed, 0, threads))
        return NO_MEMORY;
    for (long row = 0; row < x.rows; row++)
        for (long i = 0, n = x.columns; n > 0; i += LANES, n -= LANES) {
            Floats gate = 1 / (1 + decay(load(at(gates, row, i), n), 1));
            Floats kept = load(at(x, row, i), n);
            Floats change = larger(load(at(changed, row, i), n), spread(0)) - kept;
            store(at(x, row, i), kept + gate * change, n);
        }
    return DONE;
}

/* ids: (words, columns). out: (words, all filters). */
Status read_characters(const Speller *speller, const long *ids, int columns, Matrix out,
                       int threads) {
    if (!are_below(ids, out.rows * columns, speller->vectors.rows)) return BAD_INDEX;
    Status status = pool(speller, ids, columns, out, threads);
    if (status || !speller->depth || !out.rows) return status;
    long stride = 2 * out.columns + LINE;
    Matrix scratch = {malloc(out.rows * stride * sizeof(float)), out.rows, 2 * out.columns, stride};
    if (!scratch.data) return NO_MEMORY;
    for (long i = 0; i < speller->depth && !status; i++)
        status = cross_highway(speller->highways + 2 * i, out, scratch, threads);
    free(scratch.data);
    return status;
}

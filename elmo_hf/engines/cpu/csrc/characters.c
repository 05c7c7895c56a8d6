/* Convolve the characters of words, and keep each filter's maximum. What a character adds at each
   offset in a window is computed once, and a window is then the sum of such vectors. */
#include <math.h>
#include <stdlib.h>

#include "vectors.h"

typedef struct {
    const float *weight, *bias; /* (filters, character size, width) and (filters,) */
    long filters, width;
} Convolution;

typedef struct {
    Matrix vectors; /* (alphabet, character size) */
    const Convolution *convolutions;
    long count;
    long reads_padding; /* or else the windows lie inside a word, which has 0 after its end */
    float gain;         /* of the vectors */
} Pooling;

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
static void survey(const Pooling *pooling, Words *words) {
    for (long id = 0; id < pooling->vectors.rows; id++) words->places[id] = -1;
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
        words->lengths[word] = pooling->reads_padding ? before_padding : nonzero;
    }
}

/* Fill `table`, which is (distinct characters, width), for a panel of filters from `first`. */
static void tabulate(const Pooling *pooling, Convolution convolution, long first, Words words,
                     Panel *weights, Panel *table) {
    long width = convolution.width, size = pooling->vectors.columns;
    for (long i = 0; i < PANEL; i++) {
        long filter = MIN(first + i, convolution.filters - 1);
        for (long k = 0; k < size * width; k++)
            weights[k][i / LANES][i % LANES] = convolution.weight[filter * size * width + k];
    }
    for (long place = 0; place < words.distinct; place++) {
        const float *vector = at(pooling->vectors, words.characters[place], 0);
        for (long offset = 0; offset < width; offset++) {
            Floats sums[WIDTH] = {0};
            for (long k = 0; k < size; k++)
                UNROLLED for (int j = 0; j < WIDTH; j++)
                    sums[j] += vector[k] * weights[k * width + offset][j];
            UNROLLED for (int j = 0; j < WIDTH; j++)
                table[place * width + offset][j] = pooling->gain * sums[j];
        }
    }
}

/* Write a panel of outputs from `first`. A word without any window gets minus infinity. */
static void pool_panel(const Pooling *pooling, Convolution convolution, long first, Words words,
                       Panel *table, Matrix out) {
    long width = convolution.width;
    long overhang = pooling->reads_padding ? width : 0; /* one window of padding stands for all */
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
            store(at(out, word, column), best[j] + load(convolution.bias + column, n), n);
        }
    }
}

/* Take this thread's share of the panels of every convolution. */
static Status pool_share(const Pooling *pooling, Words words, Matrix out) {
    long widest = 1;
    for (long i = 0; i < pooling->count; i++) widest = MAX(widest, pooling->convolutions[i].width);
    long rows = (words.distinct + pooling->vectors.columns) * widest;
    Panel *table = aligned_alloc(sizeof(Panel), rows * sizeof(Panel));
    for (long i = 0; i < pooling->count; i++) {
        Convolution convolution = pooling->convolutions[i];
#pragma omp for nowait
        for (long first = 0; first < convolution.filters; first += PANEL)
            if (table) {
                tabulate(pooling, convolution, first, words, table + words.distinct * widest, table);
                pool_panel(pooling, convolution, first, words, table, out);
            }
        out.data += convolution.filters;
    }
    Status status = table ? DONE : NO_MEMORY;
    free(table);
    return status;
}

/* ids: (words, columns). out: (words, all filters). */
Status pool_characters(const Pooling *pooling, const long *ids, int columns, Matrix out,
                       int threads) {
    long alphabet = pooling->vectors.rows;
    if (!are_below(ids, out.rows * columns, alphabet)) return BAD_INDEX;
    long *memory = malloc((2 * alphabet + out.rows + 1) * sizeof(long));
    if (!memory) return NO_MEMORY;
    Words words = {ids, out.rows, columns, memory + 2 * alphabet, memory + alphabet, memory, 0};
    survey(pooling, &words);
    int status = DONE;
#pragma omp parallel num_threads(threads) reduction(max : status)
    status = pool_share(pooling, words, out);
    free(memory);
    return status;
}

/* Compute `sweep_both_ways` and `best_path_logits` of model/crf.py. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "vectors.h"

typedef struct {
    float *emissions;          /* (batch, words, labels) */
    float *transitions;        /* (labels + 1, labels + 1) */
    float *forward, *backward; /* (batch, words, labels) */
    float *offsets;            /* (batch, words) */
    const long *lengths;       /* (batch,) */
    long batch, words, labels;
} Lattice;

/* Take the maximum or the log-sum-exp of scores[i] + transitions[i] over the labels i. */
INLINE Floats arrive(const float *scores, Matrix transitions, long label, int sums) {
    long labels = transitions.rows - 1, n = labels - label;
    Floats most = spread(-FLT_MAX), total = {0};
    for (long i = 0; i < labels; i++)
        most = larger(scores[i] + load(at(transitions, i, label), n), most);
    if (!sums) return most;
    for (long i = 0; i < labels; i++)
        total += power_of_two((scores[i] + load(at(transitions, i, label), n) - most) * LOG2_E);
    for (long lane = 0; lane < MIN(n, LANES); lane++) most[lane] += logf(total[lane]);
    return most;
}

/* Sweep over `length` words from `word`, by steps of 1 or -1. `offsets` may be null. */
static void sweep(const Lattice *lattice, Matrix transitions, int sums, long word, long step,
                  long length, float *out, float *offsets) {
    long labels = lattice->labels;
    for (long time = 0; time < length; time++, word += step) {
        const float *emissions = lattice->emissions + word * labels;
        float *scores = out + word * labels, most = -INFINITY;
        for (long label = 0, n = labels; n > 0; label += LANES, n -= LANES) {
            Floats arriving = time ? arrive(scores - step * labels, transitions, label, sums)
                                   : load(at(transitions, labels, label), n);
            store(scores + label, arriving + load(emissions + label, n), n);
        }
        for (long label = 0; label < labels; label++) most = MAX(most, scores[label]);
        for (long label = 0; label < labels; label++) scores[label] -= most;
        if (offsets) offsets[word] = most;
    }
}

static Status sweep_all(const Lattice *lattice, int sums) {
    if (!are_below(lattice->lengths, lattice->batch, lattice->words + 1)) return BAD_INDEX;
    long size = lattice->labels + 1;
    Matrix transitions = {lattice->transitions, size, size, size};
    Matrix reversed = {malloc(size * size * sizeof(float)), size, size, size};
    if (!reversed.data) return NO_MEMORY;
    for (long i = 0; i < size; i++)
        for (long j = 0; j < size; j++) *at(reversed, i, j) = *at(transitions, j, i);
    for (long i = 0, first = 0; i < lattice->batch; i++, first += lattice->words) {
        long length = lattice->lengths[i];
        sweep(lattice, transitions, sums, first, 1, length, lattice->forward, lattice->offsets);
        sweep(lattice, reversed, sums, first + length - 1, -1, length, lattice->backward, NULL);
    }
    free(reversed.data);
    return DONE;
}

Status sweep_both_ways(const Lattice *lattice, int sums) { return sweep_all(lattice, sums); }

/* Go back from a sentence's last word, and turn the forward scores of each into its logits. */
static void trace_back(const Lattice *lattice, long first, long length, float lowest,
                       float margin) {
    long labels = lattice->labels, following = labels;
    for (long word = first + length - 1; word >= first; word--) {
        float *scores = lattice->forward + word * labels, best = -INFINITY, most = -INFINITY;
        const float *onward = lattice->transitions + following;
        following = 0;
        for (long label = 0, i = word * labels; label < labels; label++, i++) {
            float score = scores[label] + onward[label * (labels + 1)];
            if (score > best) best = score, following = label;
            scores[label] = scores[label] + lattice->backward[i] - lattice->emissions[i];
            most = MAX(most, scores[label]);
        }
        for (long label = 0; label < labels; label++) /* a NaN stays one */
            scores[label] = MIN(-margin, MAX(lowest, scores[label] - most));
        scores[following] = 0;
    }
}

/* The logits take the place of the forward scores. */
Status best_path_logits(const Lattice *lattice, float lowest, float margin) {
    Status status = sweep_all(lattice, 0);
    for (long i = 0; i < lattice->batch && !status; i++)
        trace_back(lattice, i * lattice->words, lattice->lengths[i], lowest, margin);
    return status;
}

"""This module writes `model/ngrams.py` as ONNX operators, function by function."""

import torch
from torch import Tensor

from elmo_hf.model import ngrams
from elmo_hf.model.characters import BEGIN_SENTENCE, FILL
from elmo_hf.model.ngrams import BASE, LOWER_CASE, NO_NGRAM, PRIME

from .onnx_encoder import INT64
from .onnx_graph import Graph


def ngram_scores(g: Graph, char_ids: str, width: int, idf: Tensor, weights: Tensor) -> str:
    """Write W tf_idf(n-grams), as (batch, labels).

    `char_ids` are (words, texts, width), with the first texts and then the second ones.
    """
    buckets, labels = weights.shape
    keys = _distinct_keys(g, char_ids, width, buckets)

    # One sum for each group gives both its scores and its squared length.
    table = torch.cat([idf[:, None] * weights, idf[:, None].square()], dim=1)
    terms = g.Gather(table, g.Mod(keys, buckets))
    groups = g.Expand(g.Unsqueeze(g.Div(keys, buckets), [1]), g.Shape(terms))
    count = g.Mul(g.Shape(char_ids, start=1, end=2), 2)
    zeros = g.Expand(0.0, g.Concat(count, [labels + 1], axis=0))
    sums = g.ScatterElements(zeros, groups, terms, reduction="add")
    scores, squares = g.Split(sums, [labels, 1], axis=1, outputs=2)
    scaled = g.Div(scores, g.Sqrt(g.Max(squares, 1e-12)))
    return g.ReduceSum(g.Reshape(scaled, [2, -1, 2, labels]), [0, 2], keepdims=0)


def _distinct_keys(g: Graph, char_ids: str, width: int, buckets: int) -> str:
    """Write `find_ngrams`. A key is group * buckets + bucket, and a text has two groups."""
    spellings, _, rows, _ = g.Unique(g.Flatten(char_ids, axis=2), axis=0, outputs=4)
    rows = g.Transpose(g.Reshape(rows, g.Shape(char_ids, end=2)))  # (texts, words)
    points = _code_points(g, spellings)
    words = g.Gather(_word_hashes(g, points, width), rows)
    hashes = [
        g.Concat(words, _bigram_hashes(g, words), axis=1),
        g.Flatten(g.Gather(_run_hashes(g, points), rows)),
    ]

    count = g.Gather(g.Shape(rows), 0)
    texts = g.Unsqueeze(g.Range(0, count, 1), [1])
    shifts = g.Mul(g.Div(texts, g.Div(count, 2)), ngrams.SECOND_TEXT)
    keys = []
    for kind, found in enumerate(hashes):
        groups = g.Add(g.Mul(texts, 2), kind)
        every_key = g.Add(g.Mul(groups, buckets), g.Mod(g.Add(found, shifts), buckets))
        keys.append(g.Compress(every_key, g.Reshape(g.Greater(found, NO_NGRAM), [-1])))
    return g.Unique(g.Concat(*keys, axis=0))


def _code_points(g: Graph, spellings: str) -> str:
    byte = points = g.Sub(spellings, 1)
    is_byte = g.Less(spellings, BEGIN_SENTENCE)
    for more, lead in enumerate(ngrams.UTF8_LEADS, start=1):
        following = g.Mod(_ahead(g, byte, more), 64)
        payload = g.Mod(points, 2 ** (5 * more))
        points = g.Where(g.Less(byte, lead), points, g.Add(g.Mul(payload, 64), following))
    has_case = g.Less(points, len(LOWER_CASE))
    points = g.Where(has_case, g.Gather(LOWER_CASE, g.Where(has_case, points, 0)), points)
    points = g.Where(is_byte, g.Add(points, 1), g.Add(spellings, ngrams.FIRST_MARK))

    continues = g.And(g.GreaterOrEqual(byte, 0x80), g.Less(byte, ngrams.UTF8_LEADS[0]))
    is_padding = g.Or(g.Equal(spellings, 0), g.Equal(spellings, FILL))
    kept = g.Cast(g.Not(g.Or(is_padding, continues)), to=INT64)
    places = g.Max(g.Sub(g.CumSum(kept, 1), 1), 0)
    return g.ScatterElements(g.Mul(kept, 0), places, g.Mul(points, kept), axis=1, reduction="add")


def _word_hashes(g: Graph, points: str, width: int) -> str:
    powers = [pow(BASE, exponent + 1, PRIME) for exponent in range(width)]
    terms = g.Mod(g.Mul(points, powers), PRIME)  # small, in case a runtime sums them as floats
    hashes = g.Mod(g.ReduceSum(terms, [1], keepdims=0), PRIME)
    return g.Where(g.Greater(g.Gather(points, 0, axis=1), 0), hashes, NO_NGRAM)


def _bigram_hashes(g: Graph, words: str) -> str:
    first, second = g.Slice(words, [0], [-1], [1]), g.Slice(words, [1], [2**31], [1])
    hashes = g.Mod(g.Add(g.Mul(first, second), first), PRIME)
    return g.Where(g.Equal(second, NO_NGRAM), NO_NGRAM, hashes)


def _run_hashes(g: Graph, points: str) -> str:
    sums, hashes = g.constant(0), []
    for offset in range(max(ngrams.CHARACTER_ORDERS)):
        last = _ahead(g, points, offset)
        sums = g.Add(sums, g.Mul(last, pow(BASE, -offset - 1, PRIME)))
        if offset + 1 in ngrams.CHARACTER_ORDERS:
            hashes.append(g.Where(g.Greater(last, 0), g.Mod(sums, PRIME), NO_NGRAM))
    return g.Concat(*hashes, axis=1)


def _ahead(g: Graph, rows: str, offset: int) -> str:
    """Give each place of a row what lies `offset` further on, or else zero."""
    return g.Slice(g.Pad(rows, [0, 0, 0, offset]), [offset], [2**31], [1])

"""A long document is trained on in excerpts, so that a step's memory is bounded.

The head looks back only about 600 words, so a cut hides few of the links that it could learn.
"""

import math
from collections.abc import Iterator

import numpy as np

from elmo_hf.tasks.runner import MAX_POSITIONS, Item

from .clusters import in_pieces
from .data import Clusters, Sentences

EXCERPT_WORDS = 4000


def training_items(sentences: Sentences, clusters: Clusters) -> Iterator[Item]:
    """Yield each excerpt, with the first word, last word and cluster of each mention in it."""
    rows = [(*span, number) for number, cluster in enumerate(clusters) for span in cluster]
    mentions = np.array(rows, dtype=np.int64).reshape(-1, 3)
    start = 0
    for excerpt in _excerpts(in_pieces(sentences)):
        end = start + sum(map(len, excerpt))
        inside = mentions[(start <= mentions[:, 0]) & (mentions[:, 1] < end)]
        yield Item(excerpt, inside - [start, start, 0], weight=end - start)
        start = end


def _excerpts(sentences: Sentences) -> Iterator[Sentences]:
    """Cut between sentences into parts of a like length, none of which needs much padding."""
    total = sum(map(len, sentences))
    wanted = total / math.ceil(total / EXCERPT_WORDS)
    excerpt: Sentences = []
    words = longest = 0
    for sentence in sentences:
        padded = (len(excerpt) + 1) * max(longest, len(sentence))
        if words >= wanted or padded > MAX_POSITIONS:
            yield excerpt
            excerpt, words, longest = [], 0, 0
        excerpt.append(sentence)
        words, longest = words + len(sentence), max(longest, len(sentence))
    yield excerpt

"""This module gives a document to the model, and returns its clusters."""

from itertools import accumulate
from typing import cast

import torch

from elmo_hf.model.coreference_head import SpanParts
from elmo_hf.model.modeling_elmo import ElmoForCoreference
from elmo_hf.runtime.batching import MAX_SENTENCE_WORDS, batches
from elmo_hf.runtime.devices import explaining_gpu_failures
from elmo_hf.tasks.runner import Item, Runner, tokenized

from .data import Clusters, Sentences
from .linking import link

PIECE_WORDS = 100  # a longer sentence is read in pieces, since training pads all to the longest


def require_short_document(words: int) -> None:
    if words > MAX_SENTENCE_WORDS:
        raise ValueError(
            f"{words:,} words, over the limit of {MAX_SENTENCE_WORDS:,} for a document"
        )


def in_pieces(sentences: Sentences) -> Sentences:
    return [
        words[start : start + PIECE_WORDS]
        for words in sentences
        for start in range(0, len(words), PIECE_WORDS)
    ]


@explaining_gpu_failures()
def find_clusters(runner: Runner, sentences: Sentences) -> Clusters:
    """Find the clusters of a document.

    A mention that stays alone is kept only by a model that was trained with such singletons.
    """
    require_short_document(sum(map(len, sentences)))
    pieces = in_pieces(sentences)
    if not pieces:
        return []
    model = cast(ElmoForCoreference, runner.model)
    with torch.inference_mode():
        ranking = model.ranker.rank(_span_parts(runner, pieces))
    words = [word for piece in pieces for word in piece]
    return link(ranking, words, model.config.pronoun_groups, model.config.singletons)


def _span_parts(runner: Runner, sentences: Sentences) -> SpanParts:
    """Read a document in batches of a like length, which bounds the memory and saves padding."""
    model = cast(ElmoForCoreference, runner.model)
    lengths = [len(words) for words in sentences]
    starts = list(accumulate(lengths, initial=0))
    tables: list[torch.Tensor] = []
    for rows in batches(lengths):
        batch = tokenized([Item([sentences[row]]) for row in rows], runner.tokenizer)
        parts = model.span_parts(**runner.arguments(batch))
        tables = tables or [part.new_empty(starts[-1], *part.shape[1:]) for part in parts]
        places = [place for row in rows for place in range(starts[row], starts[row + 1])]
        for table, part in zip(tables, parts, strict=True):
            table[places] = part
    return SpanParts(*tables)

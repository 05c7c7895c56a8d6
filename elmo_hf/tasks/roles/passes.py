"""One token classifier does both jobs, and the marks on the words tell it which.

With every word marked `FIND`, it gives B-V to each predicate. With one word marked as the
predicate, it labels the roles of that one, as the paper's model does. In a very long sentence that
pass reads only a window, since a pass over it all for each predicate would take quadratic time.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import torch
from transformers.utils import ModelOutput

from elmo_hf.model.crf import best_path_logits, constrain
from elmo_hf.runtime.batching import chunks
from elmo_hf.tasks.label_paths import labels_of_paths
from elmo_hf.tasks.runner import Item, Runner
from elmo_hf.tasks.spans import Span, find_spans
from elmo_hf.tasks.word_labels import collate_words

from .data import PREDICATE, Roles

OTHER, MARKED, FIND = range(3)
WHOLE_WORDS = 200  # a sentence up to this long is read whole for each predicate
REACH = 48  # on each side of the predicate. 99.9% of PropBank's arguments lie within it
BLOCK_WORDS = 16  # the predicates of a block share a window, which the biLM then reads once


class _Sentence(NamedTuple):
    words: list[str]
    given: Sequence[int]  # the predicates that are labelled even if the model does not find them


def finding_marks(words: Sequence[str]) -> list[int]:
    return [FIND] * len(words)


def predicate_marks(window: range, predicate: int) -> list[int]:
    return [MARKED if index == predicate else OTHER for index in window]


def window_for(predicate: int, length: int) -> range:
    """Choose the words of a sentence among which a predicate's roles are sought."""
    if length <= WHOLE_WORDS:
        return range(length)
    block = predicate - predicate % BLOCK_WORDS
    return range(max(0, block - REACH), min(length, block + BLOCK_WORDS + REACH))


def find_frames(
    runner: Runner, sentences: Iterable[tuple[list[str], Sequence[int]]]
) -> Iterator[list[Roles]]:
    """Yield each sentence's frames, from its words and the places of any known predicates."""
    for chunk in chunks(map(_Sentence._make, sentences), size=lambda x: len(x.words)):
        predicates = _find_predicates(runner, chunk)
        yield from _label_roles(runner, chunk, predicates)


def _find_predicates(runner: Runner, sentences: list[_Sentence]) -> list[set[int]]:
    items = (Item([words], marks=finding_marks(words)) for words, _ in sentences)
    return [{x.start for x in spans if x.type == PREDICATE} for spans in _spans(runner, items)]


def _label_roles(
    runner: Runner, sentences: list[_Sentence], predicates: list[set[int]]
) -> list[list[Roles]]:
    passes = [
        (index, predicate, window_for(predicate, len(sentence.words)))
        for index, sentence in enumerate(sentences)
        for predicate in sorted({*predicates[index], *sentence.given})
    ]

    def items() -> Iterator[Item]:
        for index, predicate, window in passes:
            words = sentences[index].words[window.start : window.stop]
            yield Item([words], marks=predicate_marks(window, predicate))

    frames: list[list[Roles]] = [[] for _ in sentences]
    for (index, predicate, window), found in zip(passes, _spans(runner, items()), strict=True):
        spans = [Span(window.start + x.start, window.start + x.end, x.type) for x in found]
        is_found = predicate in predicates[index]
        frames[index].append(Roles(predicate, frame_spans(predicate, spans), is_found))
    return frames


def _spans(runner: Runner, items: Iterable[Item]) -> Iterator[list[Span]]:
    """Decode the best valid path, since a word by itself may prefer an I- that nothing began."""
    names, device = runner.model.config.label_names, runner.model.device
    transitions = constrain(torch.zeros(len(names) + 1, len(names) + 1, device=device), names)

    def decode(batch: list[Item], output: ModelOutput) -> Iterator[list[Span]]:
        lengths = [item.size for item in batch]
        if not any(lengths):
            return ([] for _ in batch)
        sizes = torch.tensor(lengths, device=device)
        paths = best_path_logits(output["logits"].float(), sizes, transitions).argmax(2)
        return map(find_spans, labels_of_paths(paths, lengths, names))

    return runner.map(items, collate_words, decode)


def frame_spans(predicate: int, spans: list[Span]) -> list[Span]:
    """Keep the predicate's own span, and the roles that do not cover it."""
    marked = (x for x in spans if x.type == PREDICATE and x.start == predicate)
    predicate_span = next(marked, Span(predicate, predicate + 1, PREDICATE))
    roles = [x for x in spans if x.type != PREDICATE and not x.start <= predicate < x.end]
    return sorted([predicate_span, *roles])

"""A passage of any length is read in overlapping windows, and the best span of them all wins."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from transformers.utils import ModelOutput

from elmo_hf.model.tokenization_elmo import ElmoTokenizer, Offsets
from elmo_hf.runtime.batching import map_groups
from elmo_hf.tasks.runner import Batch, Item, Runner, tokenized

WINDOW_WORDS, OVERLAP = 1000, 100


class Asked(NamedTuple):
    """A question and its passage are held with their words."""

    question: str
    question_words: list[str]
    passage: str
    offsets: list[Offsets]  # of the passage's words

    def windows(self) -> list[range]:
        starts = range(0, max(1, len(self.offsets) - OVERLAP), WINDOW_WORDS - OVERLAP)
        return [range(start, min(start + WINDOW_WORDS, len(self.offsets))) for start in starts]

    def texts(self, window: range) -> list[list[str]]:
        """Return the words of the question, and those of the passage in a window."""
        offsets = self.offsets[window.start : window.stop]
        return [self.question_words, [self.passage[start:end] for start, end in offsets]]


class Found(NamedTuple):
    start: int  # in characters. Without an answer, both are 0
    end: int
    score: float


class WindowLogits(NamedTuple):
    words: np.ndarray  # (2, words of the window): for the start and for the end
    null: np.ndarray  # (2,): for no answer


def collate_questions(items: Sequence[Item], tokenizer: ElmoTokenizer) -> Batch:
    inputs = tokenized(items, tokenizer).inputs
    if items[0].labels is not None:
        positions = torch.from_numpy(np.array([item.labels for item in items]))
        inputs["start_positions"], inputs["end_positions"] = positions.unbind(1)
    return Batch(inputs, [item.texts[part] for part in (0, 1) for item in items])


def find_answers(runner: Runner, questions: Iterable[Asked]) -> Iterator[Found]:
    return (found for _, found in answer_all(runner, questions))


def answer_all(runner: Runner, questions: Iterable[Asked]) -> Iterator[tuple[Asked, Found]]:
    """Yield each question with its answer. An empty question or passage has none, and scores 0."""

    def run(items: Iterable[Item]) -> Iterator[WindowLogits]:
        return runner.map(items, collate_questions, _window_logits)

    for asked, logits in map_groups(run, questions, _window_items, size=lambda item: item.size):
        yield asked, _best_span(asked, logits) if logits else Found(0, 0, 0.0)


def _window_items(asked: Asked) -> list[Item]:
    if not asked.question_words or not asked.offsets:
        return []
    return [Item(asked.texts(window)) for window in asked.windows()]


def _window_logits(items: list[Item], output: ModelOutput) -> Iterator[WindowLogits]:
    logits = torch.stack([output["start_logits"], output["end_logits"]], dim=1)
    for item, row in zip(items, logits.float().cpu().numpy(), strict=True):
        yield WindowLogits(row[:, len(item.texts[0]) : item.size], null=row[:, 0])


def _best_span(asked: Asked, logits: list[WindowLogits]) -> Found:
    """Choose a span or no answer, and score it by P(start) P(end) over the whole passage."""
    every_word = np.full((2, len(asked.offsets)), -np.inf)  # a word's best logits in any window
    best, first, last = -np.inf, 0, 0
    for window, (words, _) in zip(asked.windows(), logits, strict=True):
        place = every_word[:, window.start : window.stop]
        np.maximum(place, words, out=place)
        starts, ends = words
        totals = np.maximum.accumulate(starts) + ends  # of the best span that ends at each word
        end = int(totals.argmax())
        if totals[end] > best:
            best = totals[end]
            first, last = window[int(starts[: end + 1].argmax())], window[end]

    null = min((x.null for x in logits), key=np.sum)  # one window with an answer is enough
    total = np.logaddexp(np.logaddexp.reduce(every_word, axis=1), null).sum()
    if null.sum() > best:
        return Found(0, 0, float(np.exp(null.sum() - total)))
    return Found(asked.offsets[first][0], asked.offsets[last][1], float(np.exp(best - total)))

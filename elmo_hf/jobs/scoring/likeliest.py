"""`likeliest_words` finds the words that a language model expects after a text, or in its gap."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from elmo_hf.io.documents import texts_in
from elmo_hf.io.records import Place
from elmo_hf.model.modeling_elmo import ElmoForLanguageModeling
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.model.word_pattern import UNSPACED
from elmo_hf.published import resolve
from elmo_hf.runtime.batching import encode, naming
from elmo_hf.runtime.devices import explaining_gpu_failures
from elmo_hf.runtime.loading import load_model
from elmo_hf_settings import MODEL, PRECISION, TOP_WORDS

from .scores import predict_words
from .words import Splitter

CANDIDATES = 100  # for a gap. The whole sentence is scored with each
_IN_A_WORD = rf"[^\W{UNSPACED}]"  # as beside the underscore of snake_case, which is no gap
GAPS = {  # by what the tokenizer splits a text into
    "words": re.compile(rf"(?<!{_IN_A_WORD})_+(?!{_IN_A_WORD})|\[MASK\]"),
    "characters": re.compile(r"_+|\[MASK\]"),
}
STAND_IN = "x"  # fills the gap while the text is split


class Candidate(NamedTuple):
    word: str
    probability: float


@dataclass(frozen=True)
class LikeliestWords:
    """These are the likeliest words for one text, as pairs of a `word` and its `probability`.

    Attributes:
        words: The likeliest words by all that the text says. For a gap, their probabilities are
            shares among the 100 best candidates. Without a gap, this equals `forward`.
        forward: The likeliest words by what comes before them.
        backward: The likeliest words by what follows the gap. It is empty if there is no gap.
    """

    text: str
    words: list[Candidate]
    forward: list[Candidate]
    backward: list[Candidate]


def likeliest_words(
    texts: Iterable[object],
    model: str | Path = MODEL,
    *,
    top: int = TOP_WORDS,
    text_column: str | None = None,
    device: str | None = None,
    precision: str = PRECISION,
) -> list[LikeliestWords]:
    """Find the likeliest words for the gap in each text, or else the likeliest next words.

    Args:
        texts: Sentences or their beginnings, in any form that `Embedder.embed` takes, which also
            explains `text_column`. One or more underscores, or `[MASK]`, mark a gap of one word.
        model: A model with a softmax, named as for `load`. So are `device` and `precision`.
        top: How many words to list.

    >>> after, gap = likeliest_words(["He lives in New", "She was _ in Paris in 1950."], top=1)
    >>> after.words[0].word, gap.words[0].word
    ('York', 'born')
    """
    if top < 1:
        raise ValueError(f"top must be a whole number above 0, not {top!r}")
    found = texts_in(texts, text_column)
    finder = WordFinder(*load_model(ElmoForLanguageModeling, resolve(model), device, precision))
    results = []
    for number, text in enumerate(found, start=1):
        with naming(Place("the texts", number, "row")):
            results.append(finder.find(text, top))
    return results


class WordFinder:
    def __init__(self, model: ElmoForLanguageModeling, tokenizer: ElmoTokenizer) -> None:
        self.model, self.tokenizer, self.splitter = model, tokenizer, Splitter(tokenizer)
        self.vocabulary = tokenizer.vocabulary or []
        config, unknown = model.config, self.vocabulary.index(tokenizer.unknown_word)
        self.is_word = torch.ones(len(self.vocabulary), dtype=torch.bool)
        self.is_word[[config.begin_sentence_id, config.end_sentence_id, unknown]] = False

    def find(self, given: object, top: int) -> LikeliestWords:
        is_split = isinstance(given, list | tuple)
        text = " ".join(given) if isinstance(given, list | tuple) else str(given)
        before, *after = GAPS[self.tokenizer.split].split(text)
        if len(after) > 1:
            raise ValueError(f"{text!r:.60} has {len(after)} gaps, and a text may have one")
        left, right = self._pieces_around(before, "".join(after), is_split)
        forward, backward = self._predict(left, right)
        by_left = self._listed(forward, top)
        if not after:
            return LikeliestWords(text, by_left, by_left, [])
        candidates = self._best(forward + backward, max(top, CANDIDATES))
        by_both = self._rescored([self.vocabulary[x] for x in candidates], left, right)
        return LikeliestWords(text, by_both[:top], by_left, self._listed(backward, top))

    def _pieces_around(
        self, before: str, after: str, is_split: bool
    ) -> tuple[list[str], list[str]]:
        sentence = self.splitter.split(f"{before} {STAND_IN} {after}", pretokenized=is_split)
        words_before = sum(start <= len(before) for start, _ in sentence.offsets or [])
        gap = sentence.owners.index(words_before)
        return sentence.pieces[:gap], sentence.pieces[gap + 1 :]

    @explaining_gpu_failures()
    @torch.no_grad()
    def _predict(self, left: list[str], right: list[str]) -> Tensor:
        """Give log P(word | left) and log P(word | right): (2, vocab_size)"""
        inputs = encode(self.tokenizer, [[*left, STAND_IN, *right]]).to(self.model.device)
        contexts = self.model.elmo(**inputs, output_contexts=True, return_dict=True).contexts[0]
        gap = len(left)  # the backward direction's first step predicts the sentence's beginning
        states = torch.stack([contexts[gap, 0], contexts[gap + 1, 1]])
        return self.model.softmax(states).float().log_softmax(1).cpu()

    def _best(self, log_probs: Tensor, count: int) -> list[int]:
        count = min(count, int(self.is_word.sum()))
        return log_probs.where(self.is_word, -torch.inf).topk(count).indices.tolist()

    def _listed(self, log_probs: Tensor, top: int) -> list[Candidate]:
        best = self._best(log_probs, top)
        return [Candidate(self.vocabulary[x], log_probs[x].exp().item()) for x in best]

    def _rescored(self, words: list[str], left: list[str], right: list[str]) -> list[Candidate]:
        """P(word | left, right) = P(left, word, right) / the sum of that over the candidates

        Each direction gives a probability of the sentence, and their geometric mean is taken.
        """
        filled = predict_words(self.model, self.tokenizer, ([*left, x, *right] for x in words))
        log_probs = torch.tensor([(x.forward.sum() + x.backward.sum()) / 2 for x in filled])
        candidates = map(Candidate, words, log_probs.softmax(0).tolist())
        return sorted(candidates, key=lambda candidate: -candidate.probability)

"""This module presents the similarity of texts to `finetune` and `evaluate`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from transformers.utils import ModelOutput

from elmo_hf.io.results import Row
from elmo_hf.io.sources import Source
from elmo_hf.model.characters import UNKNOWN_FEATURE
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.modeling_elmo import ElmoTaskModel
from elmo_hf.model.pooler import Pooler
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.batching import as_string
from elmo_hf.tasks.correlation import correlation_interval, number_agreement
from elmo_hf.tasks.interface import Data, Example, Measure, Task, TeacherOptions
from elmo_hf.tasks.runner import Batch, Item, Runner, tokenized
from elmo_hf.tasks.spans import Scores
from elmo_hf.tasks.texts.data import Texts, read_labelled_texts, words_of
from elmo_hf_settings.reading import ReadOptions

from .predictor import Encoder, vectors_of
from .teacher import TaughtPair, taught_pairs

SHARPNESS = 20  # of the loss on the order of two cosines
PAIRS = ElmoConfig(problem_type="regression", text_columns=["text", "text_pair"])

Pair = Example[Texts, float]


class Similarity(Task[Texts, float]):
    predictor = Encoder
    goes_on_with_a_teacher = False  # whose vectors have other directions than a trained encoder's

    def read(
        self, source: Source, name: str, reading: ReadOptions, like: ElmoConfig | None
    ) -> Data[Texts, float]:
        data = read_labelled_texts(source, name, reading, like=PAIRS)
        return cast(Data[Texts, float], replace(data, labels=[], options={}))

    def records(self, data: Data[Texts, float]) -> list[dict[str, object]]:
        return [
            {"text": x.input[0], "text_pair": x.input[1], "score": x.target} for x in data.examples
        ]

    def require_something_to_learn(self, data: Data[Texts, float]) -> None:
        if len({example.target for example in data.examples}) < 2:
            raise ValueError(
                f"{data.name} has nothing to learn from, since every score is "
                f"{data.examples[0].target:g}: add pairs that are less alike, or choose another "
                "--label-column"
            )

    @torch.no_grad()
    def start(
        self, model: ElmoTaskModel, data: Data[Texts, float], trained: ElmoTaskModel | None
    ) -> None:
        """A new encoder begins as the sum of its words' rows."""
        if trained is None:
            pooler = cast(Pooler, model.head)
            pooler.output.weight.zero_()
            pooler.words.weight[UNKNOWN_FEATURE] = 0

    def encode(
        self, examples: Sequence[Pair], tokenizer: ElmoTokenizer, config: ElmoConfig
    ) -> list[Item]:
        """An item's labels are the teacher's two vectors, or else the pair's score."""
        return [
            Item(
                words_of(x, tokenizer),
                x.vectors if isinstance(x, TaughtPair) else np.array(x.target),
            )
            for x in examples
        ]

    def parts(self, items: Sequence[Item]) -> list[list[Item]]:
        """Scored pairs and taught ones have different losses, so a part has one kind."""
        kinds = ([x for x in items if np.asarray(x.labels).ndim == axes] for axes in (0, 2))
        return [part for kind in kinds if kind for part in Runner.within_memory(kind)]

    def collate(self, items: Sequence[Item], tokenizer: ElmoTokenizer) -> Batch:
        texts = [Item([words]) for item in items for words in item.texts]
        targets = torch.tensor(np.array([item.labels for item in items]), dtype=torch.float32)
        return tokenized(texts, tokenizer)._replace(targets=targets)

    def loss(self, output: ModelOutput, batch: Batch, model: ElmoTaskModel) -> Tensor:
        vectors = output["pooler_output"].float().unflatten(0, (-1, 2))  # (pairs, 2, size)
        targets = cast(Tensor, batch.targets).to(vectors)
        if targets.shape == vectors.shape:
            return 1 - (vectors * targets).sum(2).mean()
        return _ranking_loss(vectors.prod(1).sum(1), targets)

    def decode(self, runner: Runner, examples: Sequence[Pair]) -> list[float]:
        texts = (words for example in examples for words in words_of(example, runner.tokenizer))
        vectors = np.array(list(vectors_of(runner, texts)))
        return (vectors[0::2] * vectors[1::2]).sum(1).tolist()

    def score(self, gold: list[float], found: list[float], config: ElmoConfig) -> Scores:
        scores = number_agreement(gold, found)  # its errors mean nothing between two scales
        return {key: scores[key] for key in ("spearman", "pearson", "support")}

    def measure(self, config: ElmoConfig) -> Measure:
        return Measure("spearman", "Spearman")

    def interval(self, value: float, evidence: float, config: ElmoConfig) -> tuple[float, float]:
        return correlation_interval(value, evidence)

    def report(self, scores: Scores) -> list[str]:
        return [f"Spearman {100 * scores['spearman']:.2f}, Pearson {100 * scores['pearson']:.2f}"]

    def mistake(self, example: Pair, found: float) -> Row | None:
        """List every pair, since no cosine is right or wrong by itself."""
        text, text_pair = map(as_string, example.input)
        return {"text": text, "text_pair": text_pair, "expected": example.target, "found": found}

    def teach(self, options: TeacherOptions, data: Data[Texts, float]) -> Data[Texts, float]:
        return taught_pairs(options, data)


def _ranking_loss(cosines: Tensor, scores: Tensor) -> Tensor:
    """Penalise each two pairs whose cosines are not in the order of their scores (CoSENT).

    Only that order counts, so the scores may have any scale.
    """
    excesses = SHARPNESS * (cosines[:, None] - cosines)  # (pairs, pairs)
    return F.pad(excesses[scores[:, None] < scores], (0, 1)).logsumexp(0)

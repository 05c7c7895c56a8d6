"""This class tells `finetune` and `evaluate` how to train and score a coreference resolver."""

import math
from collections.abc import Sequence
from typing import cast

import torch

from elmo_hf.io.results import Row
from elmo_hf.io.sources import Source
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.coreference_head import CoreferenceHead
from elmo_hf.model.modeling_elmo import ElmoTaskModel
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.batching import naming
from elmo_hf.tasks.interface import Data, Task
from elmo_hf.tasks.reports import score_table
from elmo_hf.tasks.runner import Batch, Item, Runner, tokenized
from elmo_hf.tasks.spans import Scores
from elmo_hf_settings.reading import ReadOptions

from .clusters import find_clusters, require_short_document
from .data import Clusters, Labelled, Sentences, as_record, read_clusters
from .excerpts import training_items
from .metrics import cluster_agreement, require_scipy
from .predictor import Resolver

NAMES = {"mentions": "mentions", "muc": "MUC", "b_cubed": "B-cubed", "ceaf": "CEAF"}


class Coreference(Task[Sentences, Clusters]):
    predictor = Resolver
    forgets_in_extra_epochs = True

    def read(
        self, source: Source, name: str, reading: ReadOptions, like: ElmoConfig | None
    ) -> Data[Sentences, Clusters]:
        if like is not None:
            require_scipy()
        return read_clusters(source, name, reading)

    def records(self, data: Data[Sentences, Clusters]) -> list[dict[str, object]]:
        return [as_record(example) for example in data.examples]

    def require_something_to_learn(self, data: Data[Sentences, Clusters]) -> None:
        require_scipy()
        if all(len(cluster) < 2 for example in data.examples for cluster in example.target):
            raise ValueError(
                f"{data.name} has nothing to learn from, since no two mentions corefer"
            )

    @torch.no_grad()
    def start(
        self, model: ElmoTaskModel, data: Data[Sentences, Clusters], trained: ElmoTaskModel | None
    ) -> None:
        """A new head begins by knowing how few of all spans are mentions."""
        if trained is None:
            words = sum(len(sentence) for x in data.examples for sentence in x.input)
            mentions = sum(len(cluster) for x in data.examples for cluster in x.target)
            share = max(1, mentions) / (words * model.config.max_span_words)
            cast(CoreferenceHead, model.head).mention_scorer.output.bias.fill_(math.log(share))

    def encode(
        self, examples: Sequence[Labelled], tokenizer: ElmoTokenizer, config: ElmoConfig
    ) -> list[Item]:
        return [item for x in examples for item in training_items(_sentences(x), x.target)]

    def parts(self, items: Sequence[Item]) -> list[list[Item]]:
        return [[item] for item in items]

    def collate(self, items: Sequence[Item], tokenizer: ElmoTokenizer) -> Batch:
        [excerpt] = items
        batch = tokenized([Item([words]) for words in excerpt.texts], tokenizer)
        batch.inputs["labels"] = torch.as_tensor(excerpt.labels)
        return batch

    def decode(self, runner: Runner, examples: Sequence[Labelled]) -> list[Clusters]:
        return [find_clusters(runner, _sentences(example)) for example in examples]

    def score(self, gold: list[Clusters], found: list[Clusters], config: ElmoConfig) -> Scores:
        return cluster_agreement(gold, found)

    def evidence(self, gold: list[Clusters], config: ElmoConfig) -> float:
        return sum(len(cluster) > 1 for clusters in gold for cluster in clusters)

    def report(self, scores: Scores) -> list[str]:
        return score_table({name: scores[key] for key, name in NAMES.items()} | {"mean": scores})

    def mistake(self, example: Labelled, found: Clusters) -> Row | None:
        words = [word for sentence in example.input for word in sentence]

        def only_in(clusters: Clusters, others: Clusters) -> list[list[str]]:
            different = (cluster for cluster in clusters if cluster not in others)
            return [[" ".join(words[first : last + 1]) for first, last in x] for x in different]

        missed, wrong = only_in(example.target, found), only_in(found, example.target)
        if not missed and not wrong:
            return None
        return {"text": " ".join(words), "expected": missed, "found": wrong}


def _sentences(example: Labelled) -> Sentences:
    with naming(example.place):
        require_short_document(sum(map(len, example.input)))
    return example.input

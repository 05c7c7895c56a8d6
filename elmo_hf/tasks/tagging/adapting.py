"""A trained tagger learns more in a new branch, and keeps the types that the data never label."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import cast

import torch

from elmo_hf.io.documents import Document
from elmo_hf.model.branch import Branch
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.label_schemes import OUTSIDE, marks_entities
from elmo_hf.model.modeling_elmo import ElmoTaskModel
from elmo_hf.model.tagging_head import TaggingHead
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.tasks.adapting import Adaptation, Agreement, Rehearsal
from elmo_hf.tasks.interface import Data
from elmo_hf.tasks.runner import Item, Runner
from elmo_hf.tasks.spans import Scores, Span, find_spans, span_agreement, to_iob2, type_of

from .data import Labels, Words
from .decoding import label_sentences
from .task import Tagged, Tagging
from .teacher import sentences_in

# The penalty on changing an old label's score is a prior, so it weakens as the data grow.
CHANGE_PENALTY, FEW_WORDS = 0.01, 2000
FIRST_LEAD = -3.0  # of a new label's score over that of O, so that it starts out rare
REHEARSALS_AN_EXAMPLE = 2  # at most. Labelled examples are repeated, so as not to be drowned
# Rehearsal teaches that a new type is absent from any text unlike the labelled data, and so hides
# true finds too. Its scores are raised again for each doubling of the data by raw text, up to a
# limit. Both numbers were chosen on development data.
OFFSET_PER_DOUBLING, MAX_OFFSET = 1.5, 6.0
CHECKED_SENTENCES = 1000


class AdaptingTagger(Adaptation[Words, Labels], Tagging):
    def __init__(self, task: Tagging, trained: Runner, data: Data[Words, Labels]) -> None:
        super().__init__(task, trained, data)
        self.old_types = _types(trained.model.config.label_names)
        self.kept_types = self.old_types - _labelled_types(data)
        self._warn_of_relabelling(data.examples[:CHECKED_SENTENCES])

    def kept(self) -> list[str]:
        return sorted(self.kept_types)

    def configure(self, data: Data[Words, Labels], trained: ElmoConfig | None) -> dict[str, object]:
        trained = trained or self.trained.model.config
        options = super().configure(data, trained)
        size = len(ElmoConfig.from_dict(trained.to_dict() | options).label_names)
        names, types = trained.label_names, _labelled_types(data)
        labelled = [index for index, name in enumerate(names) if type_of(name) in types]
        branch = {
            "known": len(names),
            "added": size - len(names),
            "adapted": [index for index in labelled if names[index] != OUTSIDE],
            "sources": [names.index(OUTSIDE)] if OUTSIDE in names else labelled,
        }
        words = sum(len(x.input) for x in data.examples if not isinstance(x, Rehearsal))
        return options | {
            "branches": [*trained.branches, branch],
            "branch_l2": CHANGE_PENALTY * FEW_WORDS / max(words, FEW_WORDS),
            "freeze_trunk": True,
        }

    @torch.no_grad()
    def start(
        self, model: ElmoTaskModel, data: Data[Words, Labels], trained: ElmoTaskModel | None
    ) -> None:
        """Start the branch so that it changes nothing. New labels get the transitions of O."""
        head, old = cast(TaggingHead, model.head), cast(TaggingHead, trained and trained.head)
        branch = cast(Branch, head.last_part)
        branch.output.weight.zero_()
        branch.output.bias[len(branch.adapted) :] = FIRST_LEAD
        if head.crf is not None and old.crf is not None:
            edge = branch.known  # the last row stands for the edges of the sentence
            rows = torch.tensor([*range(edge), *[branch.sources[0]] * branch.added, edge])
            head.crf.transitions.copy_(old.crf.transitions[rows[:, None], rows])

    @torch.no_grad()
    def finish(self, model: ElmoTaskModel, data: Data[Words, Labels]) -> None:
        labelled = sum(not isinstance(example, Rehearsal) for example in data.examples)
        doublings = math.log2(len(data.examples) / labelled)
        offset = min(OFFSET_PER_DOUBLING * doublings, MAX_OFFSET)
        branch = cast(Branch, cast(TaggingHead, model.head).last_part)
        branch.output.bias[len(branch.adapted) :] += offset
        model.config.freeze_trunk, model.config.branch_l2 = False, 0.0

    def encode(
        self, examples: Sequence[Tagged], tokenizer: ElmoTokenizer, config: ElmoConfig
    ) -> list[Item]:
        rehearsals = [example for example in examples if isinstance(example, Rehearsal)]
        labelled = [example for example in examples if not isinstance(example, Rehearsal)]
        repeats = max(1, len(rehearsals) // (REHEARSALS_AN_EXAMPLE * len(labelled)))
        return super().encode(labelled * repeats + rehearsals, tokenizer, config)

    def calibrate(self, runner: Runner, dev: Sequence[Tagged]) -> None:
        """Leave the scores alone, since the kept labels' are calibrated already."""

    def score(self, gold: list[Labels], found: list[Labels], config: ElmoConfig) -> Scores:
        """Score as usual, but never count an entity as wrong if its type is not labelled."""
        if not marks_entities(config.label_names):
            return super().score(gold, found, config)
        unlabelled = self.kept_types - _types(x for row in gold for x in row)
        return super().score(gold, [_without(labels, unlabelled) for labels in found], config)

    def rehearse(self, documents: Sequence[Document]) -> list[Tagged]:
        tokenizer, language = self.trained.tokenizer, self.trained.model.config.language
        sentences = list(sentences_in(documents, tokenizer, language))
        found = label_sentences(self.trained, (words for words, _ in sentences))
        pairs = zip(sentences, found, strict=True)
        return [Rehearsal(words, self._as_data(labels), place) for (words, place), labels in pairs]

    def _as_data(self, labels: Labels) -> Labels:
        """Make a kept type O, as it is in the data. If there is no O, leave the word unlabelled."""
        names = self.trained.model.config.label_names
        if marks_entities(names):
            return _without(to_iob2(labels), self.kept_types)
        outside = OUTSIDE if OUTSIDE in names else ""
        return [outside if label in self.kept_types else label for label in labels]

    def agreement(self, adapted: Runner, examples: Sequence[Tagged]) -> Agreement:
        """Compare entities of the old types, except where the data have one of a new type."""
        before, after = (
            [self._old_spans(*pair) for pair in zip(examples, found, strict=True)]
            for found in (self.decode(runner, examples) for runner in (self.trained, adapted))
        )
        scores = span_agreement(before, after)
        return Agreement(scores["f1"] if scores["support"] else None, "F1", scores["support"])

    def _old_spans(self, example: Tagged, found: Labels) -> list[Span]:
        is_new = [bool(x) and type_of(x) not in self.old_types for x in example.target]
        spans = (span for span in find_spans(found) if span.type in self.old_types)
        return [span for span in spans if not any(is_new[span.start : span.end])]

    def _warn_of_relabelling(self, examples: Sequence[Tagged]) -> None:
        """Warn of a new type that a kept one already covers, since the kept one will win."""
        if not self.kept_types:
            return
        totals, covered = Counter[str](), Counter[tuple[str, str]]()
        for example, found in zip(examples, self.decode(self.trained, examples), strict=True):
            for span in find_spans(example.target):
                totals[span.type] += 1
                covered[span.type, type_of(found[span.start])] += 1
        for (new, old), count in covered.items():
            if old in self.kept_types and new not in self.old_types and 2 * count > totals[new]:
                warnings.warn(
                    f"{count} of the data's {totals[new]} {new} are {old} to the model, which "
                    f"keeps {old} and so may miss them: to tell them apart, label some {old} too",
                    stacklevel=2,
                )


def _types(labels: Iterable[str]) -> set[str]:
    return set(map(type_of, labels))


def _labelled_types(data: Data[Words, Labels]) -> set[str]:
    """Look at the examples, since `data.labels` also lists those that were all held out."""
    return _types(label for example in data.examples for label in example.target) | {OUTSIDE}


def _without(labels: Labels, types: set[str]) -> Labels:
    return [OUTSIDE if type_of(label) in types else label for label in labels]

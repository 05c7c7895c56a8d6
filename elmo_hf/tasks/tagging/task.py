"""This module presents tagging to `finetune` and `evaluate`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice, pairwise
from typing import cast

from torch import Tensor
from transformers.utils import ModelOutput

from elmo_hf.io.results import Row
from elmo_hf.io.sources import Source
from elmo_hf.model.characters import numbered
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.label_schemes import OUTSIDE, as_iob2, marks_entities
from elmo_hf.model.modeling_elmo import ElmoTaskModel
from elmo_hf.model.tagging_head import TaggingHead
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.sentences import joined, split_sentences
from elmo_hf.tasks.adapting import Adaptation
from elmo_hf.tasks.interface import Data, Example, Task, TeacherOptions, UnfitHeadError
from elmo_hf.tasks.reports import score_table
from elmo_hf.tasks.runner import Batch, Item, Runner
from elmo_hf.tasks.spans import Scores, agreement, find_spans
from elmo_hf.tasks.word_labels import collate_words, names_for, start_output, word_item
from elmo_hf_settings.reading import ReadOptions

from .calibration import apply_temperature, best_temperature
from .data import Labels, Words, as_record, read_sentences
from .decoding import label_sentences
from .partial_labels import partial_loss, with_allowed_labels, with_alternatives
from .predictor import Tagger
from .schemes import in_scheme_of
from .teacher import taught_examples

LONGEST_SENTENCE = 200  # words. A longer list of words is taken for several sentences

Tagged = Example[Words, Labels]


class Tagging(Task[Words, Labels]):
    predictor = Tagger

    def read(
        self, source: Source, name: str, reading: ReadOptions, like: ElmoConfig | None
    ) -> Data[Words, Labels]:
        return read_sentences(source, name, reading, like)

    def records(self, data: Data[Words, Labels]) -> list[dict[str, object]]:
        return [as_record(example) for example in data.examples]

    def require_something_to_learn(self, data: Data[Words, Labels]) -> None:
        labels = {label for example in data.examples for label in example.target}
        if len(labels) < 2:
            raise ValueError(
                f"{data.name} has nothing to learn from, since every label is {labels.pop()!r}: "
                "choose another --label-column"
            )

    def configure(self, data: Data[Words, Labels], trained: ElmoConfig | None) -> dict[str, object]:
        if trained is None:
            return super().configure(data, None)
        names = trained.label_names
        if marks_entities(names) != marks_entities(data.labels) or trained.type_vocab_size:
            raise UnfitHeadError("its labels are of another kind")
        if not marks_entities(names) and _is_another_tag_set(data, names):
            raise UnfitHeadError("most words of the data have none of its labels")
        # A new type takes the trained head's scheme, which may mark ends or have no B.
        known = {span.type for span in find_spans(names)}
        added = [x for x in data.labels if {span.type for span in find_spans([x])} - known]
        if marks_entities(names):
            positions = dict.fromkeys(name[0] for name in names if name != OUTSIDE)
            added = [f"{at}-{x[2:]}" for x in added if x[0] == "B" for at in positions]
        if not added:
            return {}
        shown = map(as_iob2, [*names, *added])  # by which the pipeline groups words
        return {"id2label": dict(enumerate(shown)), "label2id": numbered([*names, *added])}

    def adapt(self, trained: Runner, data: Data[Words, Labels]) -> Adaptation[Words, Labels]:
        from .adapting import AdaptingTagger  # which subclasses this class

        return AdaptingTagger(self, trained, data)

    def start(
        self, model: ElmoTaskModel, data: Data[Words, Labels], trained: ElmoTaskModel | None
    ) -> None:
        names = model.config.label_names
        labels = (x for example in data.examples for x in in_scheme_of(names, example.target))
        old = None if trained is None else cast(TaggingHead, trained.head)
        start_output(cast(TaggingHead, model.head), names, labels, old)

    def encode(
        self, examples: Sequence[Tagged], tokenizer: ElmoTokenizer, config: ElmoConfig
    ) -> list[Item]:
        names = config.label_names
        ids = numbered(names)
        return [
            with_alternatives(word_item(words, in_scheme_of(names, labels), ids), example, names)
            for example in examples
            for words, labels in _labelled_sentences([example], config)
        ]

    def collate(self, items: Sequence[Item], tokenizer: ElmoTokenizer) -> Batch:
        return with_allowed_labels(collate_words(items, tokenizer), items)

    def loss(self, output: ModelOutput, batch: Batch, model: ElmoTaskModel) -> Tensor:
        return partial_loss(output, batch, model)

    def decode(self, runner: Runner, examples: Sequence[Tagged]) -> list[Labels]:
        config = runner.model.config
        parts = [[x.input[a:b] for a, b in pairwise(_edges(x, config))] for x in examples]
        found = label_sentences(runner, chain.from_iterable(parts))
        return [list(chain.from_iterable(islice(found, len(sentences)))) for sentences in parts]

    def calibrate(self, runner: Runner, dev: Sequence[Tagged]) -> float | None:
        temperature = best_temperature(runner, list(_labelled_sentences(dev, runner.model.config)))
        apply_temperature(cast(TaggingHead, runner.model.head), temperature)
        return temperature

    def score(self, gold: list[Labels], found: list[Labels], config: ElmoConfig) -> Scores:
        return agreement(gold, found)

    def score_of_a_guess(self, gold: list[Labels], config: ElmoConfig) -> float:
        if marks_entities(config.label_names):
            return 0.0
        counts = Counter(chain.from_iterable(gold))
        return agreement(gold, [[max(counts, key=counts.__getitem__)] * len(x) for x in gold])["f1"]

    def evidence(self, gold: list[Labels], config: ElmoConfig) -> float:
        """Count a sentence's entities as fewer, since they tend to be right or wrong together."""
        counts = [len(find_spans(labels)) for labels in gold]
        return sum(count**0.5 for count in counts)

    def report(self, scores: Scores) -> list[str]:
        return score_table({**scores["types"], "overall": scores})

    def mistake(self, example: Tagged, found: Labels) -> Row | None:
        gold, guess = set(find_spans(example.target)), set(find_spans(found))
        if gold == guess:
            return None
        text, at = example.raw or joined(example.input)
        missed, wrong = (
            [f"{text[at[x.start][0] : at[x.end - 1][1]]} ({x.type})" for x in sorted(spans)]
            for spans in (gold - guess, guess - gold)
        )
        return {"text": text, "expected": missed, "found": wrong}

    def teach(self, options: TeacherOptions, data: Data[Words, Labels]) -> Data[Words, Labels]:
        examples = list(taught_examples(options, data))
        labels = names_for(label for example in examples for label in example.target if label)
        return Data(data.name, examples, summary="", labels=labels)


def _edges(example: Tagged, config: ElmoConfig) -> list[int]:
    """Find where an example's sentences begin and end, as `tag` would find them."""
    if example.raw is None and len(example.input) <= LONGEST_SENTENCE:
        return [0, len(example.input)]
    text, offsets = example.raw or joined(example.input)
    return list(accumulate(map(len, split_sentences(text, offsets, config.language)), initial=0))


def _labelled_sentences(
    examples: Sequence[Tagged], config: ElmoConfig
) -> Iterator[tuple[Words, Labels]]:
    """Split examples into sentences, but never inside an entity."""
    for example in examples:
        words, labels = example.input, example.target
        inside = {i for span in find_spans(labels) for i in range(span.start + 1, span.end)}
        edges = [edge for edge in _edges(example, config) if edge not in inside]
        yield from ((words[start:end], labels[start:end]) for start, end in pairwise(edges))


def _is_another_tag_set(data: Data[Words, Labels], names: Sequence[str]) -> bool:
    """Tell whether most labels are new, and most words have those. Two sets may share a few."""
    counts = Counter(label for example in data.examples for label in example.target)
    new = [count for label, count in counts.items() if label not in names]
    return len(new) > len(counts) / 2 and sum(new) > counts.total() / 2

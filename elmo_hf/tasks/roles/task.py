"""This class tells `finetune` and `evaluate` how to train and score a role labeller."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from elmo_hf.io.results import Row
from elmo_hf.io.sources import Source
from elmo_hf.model.characters import numbered
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.modeling_elmo import ElmoTaskModel
from elmo_hf.model.tagging_head import TaggingHead
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.tasks.interface import Data, Task
from elmo_hf.tasks.reports import score_table
from elmo_hf.tasks.runner import Batch, Item, Runner
from elmo_hf.tasks.spans import Scores, Span, as_labels, to_iob2
from elmo_hf.tasks.word_labels import collate_words, start_output, word_item
from elmo_hf_settings.reading import ReadOptions

from .data import PREDICATE, Labelled, Roles, as_record, read_frames
from .metrics import frame_agreement
from .passes import find_frames, finding_marks, predicate_marks, window_for
from .predictor import RoleLabeller

Words = list[str]
Frames = list[Roles]


class SemanticRoles(Task[Words, Frames]):
    predictor = RoleLabeller
    forgets_in_extra_epochs = True

    def read(
        self, source: Source, name: str, reading: ReadOptions, like: ElmoConfig | None
    ) -> Data[Words, Frames]:
        """A role that the model lacks counts as missed: every corpus has some that are rare."""
        return read_frames(source, name, reading)

    def records(self, data: Data[Words, Frames]) -> list[dict[str, object]]:
        return [as_record(example) for example in data.examples]

    def require_something_to_learn(self, data: Data[Words, Frames]) -> None:
        frames = (frame for example in data.examples for frame in example.target)
        if all(span.type == PREDICATE for frame in frames for span in frame.spans):
            raise ValueError(
                f"{data.name} has nothing to learn from, since no predicate has a role"
            )

    def start(
        self, model: ElmoTaskModel, data: Data[Words, Frames], trained: ElmoTaskModel | None
    ) -> None:
        labels = (x for example in data.examples for one in _passes(example) for x in one.labels)
        old = None if trained is None else cast(TaggingHead, trained.head)
        start_output(cast(TaggingHead, model.head), model.config.label_names, labels, old)

    def encode(
        self, examples: Sequence[Labelled], tokenizer: ElmoTokenizer, config: ElmoConfig
    ) -> list[Item]:
        ids = numbered(config.label_names)
        return [
            word_item(words, labels, ids, marks)
            for example in examples
            for words, marks, labels in _passes(example)
        ]

    def collate(self, items: Sequence[Item], tokenizer: ElmoTokenizer) -> Batch:
        return collate_words(items, tokenizer)

    def decode(self, runner: Runner, examples: Sequence[Labelled]) -> list[Frames]:
        sentences = ((x.input, [frame.predicate for frame in x.target]) for x in examples)
        return list(find_frames(runner, sentences))

    def score(self, gold: list[Frames], found: list[Frames], config: ElmoConfig) -> Scores:
        return frame_agreement(gold, found)

    def evidence(self, gold: list[Frames], config: ElmoConfig) -> float:
        return sum(map(len, gold))

    def report(self, scores: Scores) -> list[str]:
        totals = {
            "roles of true predicates": scores,
            "predicates": scores["predicates"],
            "roles of found predicates": scores["from_raw_words"],
        }
        return score_table({**scores["types"], **totals})

    def mistake(self, example: Labelled, found: Frames) -> Row | None:
        words = example.input

        def spelled(frames: Frames) -> set[str]:
            return {
                f"{words[frame.predicate]}: {' '.join(words[x.start : x.end])} ({x.type})"
                for frame in frames
                for x in frame.spans
                if frame.is_found
            }

        gold, guess = spelled(example.target), spelled(found)
        if gold == guess:
            return None
        return {
            "text": " ".join(words),
            "expected": sorted(gold - guess),
            "found": sorted(guess - gold),
        }


class _Pass(NamedTuple):
    words: Words
    marks: list[int]
    labels: list[str]


def _passes(example: Labelled) -> Iterator[_Pass]:
    """Yield the pass that finds the predicates, and then one for each predicate's roles."""
    words = example.input
    predicates = (Span(x.predicate, x.predicate + 1, PREDICATE) for x in example.target)
    yield _Pass(words, finding_marks(words), as_labels(predicates, len(words)))
    for frame in example.target:
        window = window_for(frame.predicate, len(words))
        part = slice(window.start, window.stop)
        labels = as_labels(frame.spans, len(words))
        marks = predicate_marks(window, frame.predicate)
        if len(window) == len(words):
            yield _Pass(words, marks, labels)
        else:  # an argument that the window cuts must still begin with a B-
            yield _Pass(words[part], marks, to_iob2(labels[part]))

"""This class tells `finetune` and `evaluate` how to train and score a role labeller."""

from collections.abc import Iterator, Sequence
from typing import cast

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
from elmo_hf.tasks.spans import Scores, Span, as_labels, scores, span_agreement
from elmo_hf.tasks.word_labels import collate_words, start_output, word_item
from elmo_hf_settings.reading import ReadOptions

from .data import PREDICATE, Labelled, Roles, as_record, read_frames
from .passes import find_frames, finding_marks, predicate_marks
from .predictor import RoleLabeller

Words = list[str]
Frames = list[Roles]


class SemanticRoles(Task[Words, Frames]):
    predictor = RoleLabeller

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
        labels = (x for example in data.examples for _, row in _passes(example) for x in row)
        old = None if trained is None else cast(TaggingHead, trained.head)
        start_output(cast(TaggingHead, model.head), model.config.label_names, labels, old)

    def encode(
        self, examples: Sequence[Labelled], tokenizer: ElmoTokenizer, config: ElmoConfig
    ) -> list[Item]:
        ids = numbered(config.label_names)
        return [
            word_item(example.input, labels, ids, marks)
            for example in examples
            for marks, labels in _passes(example)
        ]

    def collate(self, items: Sequence[Item], tokenizer: ElmoTokenizer) -> Batch:
        return collate_words(items, tokenizer)

    def decode(self, runner: Runner, examples: Sequence[Labelled]) -> list[Frames]:
        sentences = ((x.input, [frame.predicate for frame in x.target]) for x in examples)
        return list(find_frames(runner, sentences))

    def score(self, gold: list[Frames], found: list[Frames], config: ElmoConfig) -> Scores:
        """`f1` is that of the roles of the true predicates, as in CoNLL-2012 and the paper."""
        pairs = [x for truth, guess in zip(gold, found, strict=True) for x in _pairs(truth, guess)]
        given = [(truth, guess) for truth, guess in pairs if truth is not None]
        unaided = [(truth, guess if guess.is_found else None) for truth, guess in pairs]
        both = sum(guess.is_found for _, guess in given)
        all_found = sum(guess.is_found for _, guess in pairs)
        return {
            **_agreement(given),
            "predicates": scores(both, all_found, len(given)),
            "from_raw_words": {key: x for key, x in _agreement(unaided).items() if key != "types"},
        }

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


def _passes(example: Labelled) -> Iterator[tuple[list[int], list[str]]]:
    """Yield the marks and labels for finding the predicates, and then for each one's roles."""
    words = example.input
    predicates = (Span(x.predicate, x.predicate + 1, PREDICATE) for x in example.target)
    yield finding_marks(words), as_labels(predicates, len(words))
    for frame in example.target:
        yield predicate_marks(words, frame.predicate), as_labels(frame.spans, len(words))


def _pairs(gold: Frames, found: Frames) -> list[tuple[Roles | None, Roles]]:
    """`found` has a frame for every true predicate, and may have more."""
    others = {frame.predicate: frame for frame in found}
    pairs: list[tuple[Roles | None, Roles]] = []
    for frame in gold:  # a second frame of the same word can only be missed
        missed = Roles(frame.predicate, [], is_found=False)
        pairs.append((frame, others.pop(frame.predicate, missed)))
    return [*pairs, *((None, frame) for frame in others.values())]


def _agreement(pairs: Sequence[tuple[Roles | None, Roles | None]]) -> Scores:
    def roles(frame: Roles | None) -> list[Span]:
        return [] if frame is None else [x for x in frame.spans if x.type != PREDICATE]

    return span_agreement((roles(x) for x, _ in pairs), (roles(y) for _, y in pairs))

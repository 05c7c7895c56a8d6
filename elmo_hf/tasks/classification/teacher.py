"""A Transformers classifier labels raw text here, and a small one learns its probabilities."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification

from elmo_hf.io.documents import Shape
from elmo_hf.io.text import printable
from elmo_hf.model.tokenization_elmo import valid_text
from elmo_hf.runtime.batching import as_string, map_batches
from elmo_hf.tasks.interface import Data, Example, TeacherOptions
from elmo_hf.tasks.teachers import (
    fitting_parts,
    load_teacher,
    positions_of,
    saved_outputs,
    unlabelled_documents,
)
from elmo_hf.tasks.texts.data import Texts, problem_type_of
from elmo_hf.tasks.texts.labels import MULTIPLE, REGRESSION, SINGLE, Label

from .teacher_labels import match_labels, require_same_order

BATCH_SIZE = 32
CHECKED_TEXTS = 200  # of the labelled ones, if labels were matched by number alone


@dataclass(frozen=True)
class TaughtText(Example[Texts, Label]):
    """This example has the teacher's answer as its target, and its probability of each label."""

    probabilities: Mapping[str, float] = field(default_factory=dict)


class Teacher:
    def __init__(self, name: str, device: str | None) -> None:
        load = AutoModelForSequenceClassification.from_pretrained
        self.model, self.tokenizer = load_teacher(load, name, device)
        self.kind = problem_type_of(self.model.config)
        self.positions = positions_of(self.model, self.tokenizer)
        self.labels = [name for _, name in sorted((self.model.config.id2label or {}).items())]
        if self.kind == REGRESSION and len(self.labels) > 1:
            raise ValueError(f"the teacher {name} gives several numbers, and a student only one")
        if self.tokenizer.pad_token is None:
            raise ValueError(f"the tokenizer of the teacher {name} has no token for padding")

    def logits(self, examples: Sequence[Texts]) -> np.ndarray:
        """Return (examples, labels). A text that is too long gets the mean over its parts."""
        strings = [tuple(valid_text(as_string(x)) for x in texts) for texts in examples]
        parts = [fitting_parts(x, lambda part: self._size(part) <= self.positions) for x in strings]
        rows = [part for group in parts for part in group]
        logits = torch.stack(list(map_batches(self._run, rows, size=self._size)))
        return torch.stack([x.mean(0) for x in logits.split([*map(len, parts)])]).numpy()

    def _size(self, texts: tuple[str, ...]) -> int:
        return len(self.tokenizer(*texts, verbose=False).input_ids)

    @torch.no_grad()
    def _run(self, rows: list[tuple[str, ...]]) -> list[torch.Tensor]:
        """The rows come sorted by length, so small batches of them have little padding."""
        logits: list[torch.Tensor] = []
        for start in range(0, len(rows), BATCH_SIZE):
            columns = map(list, zip(*rows[start : start + BATCH_SIZE], strict=True))
            inputs = self.tokenizer(*columns, padding=True, return_tensors="pt", verbose=False)
            logits += self.model(**inputs.to(self.model.device)).logits.float().cpu()
        return logits


def taught_texts(options: TeacherOptions, data: Data[Texts, Label]) -> Data[Texts, Label]:
    """Label each raw text or pair with the labels of `data`, or with the teacher's own."""
    columns = cast(list[str], data.options.get("text_columns", []))
    counts = [len(data.examples[0].input)] if data.examples else [1, 2]
    documents = unlabelled_documents(options.texts, options.reading, Shape(counts, columns))
    expected = len(data.examples[0].input if data.examples else documents[0].texts)
    if odd := [document for document in documents if len(document.texts) != expected]:
        raise odd[0].place.error("single texts and pairs are mixed")
    teacher = Teacher(options.teacher, options.device)
    kind = data.options.get("problem_type", teacher.kind)
    if kind != teacher.kind:
        raise ValueError(
            f"the problem of the teacher {options.teacher} is {teacher.kind}, and that of the "
            f"labelled data is {kind}"
        )
    matches = {} if kind == REGRESSION else _matches(teacher, options, data)

    outputs = saved_outputs(teacher.logits, [x.texts for x in documents], options.folder)
    examples: list[Example[Texts, Label]] = []
    for document, logits in zip(documents, torch.from_numpy(outputs), strict=True):
        if kind == REGRESSION:
            examples.append(Example(document.texts, logits.item(), document.place))
        elif kind == MULTIPLE or int(logits.argmax()) in matches:
            shares = _probabilities(logits, matches, teacher.kind)
            answer = _answer(shares, teacher.kind)
            examples.append(
                TaughtText(document.texts, answer, document.place, probabilities=shares)
            )
    if not examples:
        raise ValueError("the teacher gives every --unlabelled text a label that is left out")
    if left_out := len(documents) - len(examples):
        print(f"Left out {left_out:,} texts with such a label.", file=sys.stderr)
    return Data(
        data.name,
        examples,
        summary="",
        labels=list(dict.fromkeys(matches.values())),
        options={"problem_type": kind, "text_columns": columns or _columns(documents[0].texts)},
        is_split=not isinstance(documents[0].text, str),
    )


def _columns(texts: Texts) -> list[str]:
    return ["text", "text_pair"][: len(texts)]


def _matches(teacher: Teacher, options: TeacherOptions, data: Data[Texts, Label]) -> dict[int, str]:
    """Give the student's label for each id of the teacher that has one."""
    match = match_labels(teacher.labels, data.labels, options.mapping, options.adds_labels)
    if match.is_by_number and data.examples and teacher.kind == SINGLE:
        sample = data.examples[:: max(1, len(data.examples) // CHECKED_TEXTS)]
        found = teacher.logits([example.input for example in sample]).argmax(1).tolist()
        require_same_order(teacher.labels, [str(x.target) for x in sample], found)
    for line in match.summary:
        print(printable(line), file=sys.stderr)
    return match.labels


def _probabilities(logits: torch.Tensor, matches: Mapping[int, str], kind: str) -> dict[str, float]:
    """Give the student's probabilities. Several of the teacher's labels may count for one."""
    matched = logits[list(matches)]
    shares = matched.sigmoid() if kind == MULTIPLE else matched.softmax(0)
    probabilities = dict.fromkeys(matches.values(), 0.0)
    for name, share in zip(matches.values(), shares.tolist(), strict=True):
        known = probabilities[name]
        probabilities[name] = max(known, share) if kind == MULTIPLE else known + share
    return probabilities


def _answer(probabilities: dict[str, float], kind: str) -> Label:
    if kind == MULTIPLE:
        return [name for name, share in probabilities.items() if share > 0.5]
    return max(probabilities, key=probabilities.__getitem__)

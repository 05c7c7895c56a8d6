"""Raw text as a Transformers tagger labels it, from which a small and fast tagger then learns."""

import hashlib
import json
import sys
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import (
    AutoConfig,
    AutoModelForTokenClassification,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from elmo_hf.io.atomic import staged
from elmo_hf.io.documents import read_documents
from elmo_hf.io.records import Place
from elmo_hf.io.text import printable
from elmo_hf.model.crf import best_path_logits, constrain
from elmo_hf.model.label_schemes import OUTSIDE, marks_entities
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.model.unspaced import rule_for
from elmo_hf.runtime.batching import map_batches, naming
from elmo_hf.runtime.devices import choose_device
from elmo_hf.runtime.language import detect_language
from elmo_hf.runtime.progress import progress_bar
from elmo_hf.runtime.sentences import find_words, split_sentences
from elmo_hf.tasks.interface import Data, Example, TeacherOptions
from elmo_hf.tasks.spans import as_labels, find_spans
from elmo_hf_settings.reading import ReadOptions

SAVED_TOGETHER = 4000  # sentences, which a stopped run need not label again
BATCH_SIZE, MAX_PIECES = 32, 510
LOWER_CASE, UPPER_CASE = 8, 40  # one sentence in so many is also learnt in that case

Words = list[str]
Labels = list[str]


def taught_examples(
    lessons: TeacherOptions, data: Data[Words, Labels]
) -> Iterator[Example[Words, Labels]]:
    teacher = Teacher(lessons.teacher, data.labels, lessons.device)
    found = list(_sentences(lessons, data))
    if not found:
        raise ValueError("--unlabelled holds no text")
    labelled = teacher.label([words for words, _ in found], lessons.folder)
    for index, ((words, place), labels) in enumerate(zip(found, labelled, strict=True)):
        yield from (Example(x, labels, place) for x in [words, *_other_cases(index, words)])


def _sentences(lessons: TeacherOptions, data: Data[Words, Labels]) -> Iterator[tuple[Words, Place]]:
    """Split as the trained tagger will split text."""
    rule = rule_for(word for example in data.examples for word in example.input)
    tokenizer, is_split = ElmoTokenizer(unspaced_scripts=rule), lessons.reading.pretokenized
    language = detect_language(" ".join(example.input) for example in data.examples)
    # The options that name a format or a column are those of the labelled data.
    reading = ReadOptions(encoding=lessons.reading.encoding)
    for document in read_documents(lessons.texts, reading, name="the unlabelled text"):
        text = document.text
        if not isinstance(text, str):
            yield from [(list(text), document.place)] if text else []
            continue
        with naming(document.place):
            words = find_words(text, tokenizer, is_split)
        for sentence in split_sentences(text, words, language):
            yield [text[start:end] for start, end in sentence], document.place


class Teacher:
    def __init__(self, name: str, wanted: list[str], device: str | None) -> None:
        """Only the types of the `wanted` labels are kept."""
        self.name, self.device = name, device
        labels = AutoConfig.from_pretrained(name, trust_remote_code=False).id2label
        self.labels = [labels[index] for index in sorted(labels)]
        own, self.types = _types(self.labels), _types(wanted)
        if not own & self.types:
            raise ValueError(
                f"the teacher {name} has the labels {', '.join(sorted(own))}, and the training "
                f"data have {', '.join(sorted(self.types))}: none is in both"
            )
        if others := ", ".join(sorted(own - self.types)):
            print(printable(f"Left out of the teacher's labels: {others}."), file=sys.stderr)

    def label(self, sentences: list[Words], folder: Path) -> list[Labels]:
        """The labels are saved in `folder` as they come, and read from there by a resumed run."""
        found = self._label_in_parts(sentences, folder)
        return [self._kept(labels) for labels in progress_bar(found, len(sentences), " sentences")]

    def _label_in_parts(self, sentences: list[Words], folder: Path) -> Iterator[Labels]:
        for start in range(0, len(sentences), SAVED_TOGETHER):
            part = sentences[start : start + SAVED_TOGETHER]
            path = folder / f"labels-{hashlib.sha256(json.dumps(part).encode()).hexdigest()}.json"
            if not path.exists():
                with staged(path, "go on with --resume") as partial:
                    partial.write_text(json.dumps(self._predict(part)), encoding="utf-8")
            yield from json.loads(path.read_text(encoding="utf-8"))

    def _predict(self, sentences: list[Words]) -> list[Labels]:
        """By the best valid path, which mends names that each word's best label would break."""
        scores = self._scores(sentences)
        likeliest = [[self.labels[i] for i in x.argmax(1).tolist()] for x in scores]
        starts = [labels[span.start] for labels in likeliest for span in find_spans(labels)]
        if 2 * sum(label.startswith("I-") for label in starts) > len(starts):
            return likeliest  # it learnt IOB1, in which any path is valid
        return list(map_batches(self._valid_paths, scores, size=len))

    def _valid_paths(self, scores: list[Tensor]) -> list[Labels]:
        lengths, size = [len(x) for x in scores], len(self.labels) + 1
        transitions = constrain(torch.zeros(size, size), self.labels)
        padded = pad_sequence(scores, batch_first=True)
        paths = best_path_logits(padded, torch.tensor(lengths), transitions).argmax(2).tolist()
        return [[self.labels[i] for i in path[:n]] for path, n in zip(paths, lengths, strict=True)]

    @torch.no_grad()
    def _scores(self, sentences: list[Words]) -> list[Tensor]:
        """(words, labels) each, from a word's first piece. A long sentence takes several rows."""
        tokenizer, model = self._tokenizer, self._model
        encoded = tokenizer(
            sentences,
            is_split_into_words=True,
            truncation=True,
            max_length=min(MAX_PIECES, tokenizer.model_max_length),
            return_overflowing_tokens=True,
        )
        owners = encoded.pop("overflow_to_sample_mapping")
        logits: dict[int, Tensor] = {}
        by_length = iter(sorted(range(len(owners)), key=lambda row: len(encoded.input_ids[row])))
        while rows := list(islice(by_length, BATCH_SIZE)):
            columns = {key: [values[row] for row in rows] for key, values in encoded.items()}
            inputs = tokenizer.pad(columns, padding_side="right", return_tensors="pt")
            found = model(**inputs.to(model.device)).logits.float().cpu()
            logits.update(zip(rows, found, strict=True))

        outside = torch.tensor([float(x == OUTSIDE) for x in self.labels])  # a word without pieces
        scores = [outside.repeat(len(words), 1) for words in sentences]
        for row in reversed(range(len(owners))):  # so that a word across two rows takes the first
            words = encoded.word_ids(row)
            firsts = {word: words.index(word) for word in set(words) - {None}}
            scores[owners[row]][list(firsts)] = logits[row][list(firsts.values())]
        return scores

    def _kept(self, labels: Labels) -> Labels:
        if not marks_entities(self.labels):
            return labels
        return as_labels((x for x in find_spans(labels) if x.type in self.types), len(labels))

    @cached_property
    def _tokenizer(self) -> PreTrainedTokenizerBase:
        # RoBERTa's takes split words only if it may put a space before each.
        return AutoTokenizer.from_pretrained(
            self.name, add_prefix_space=True, trust_remote_code=False
        )

    @cached_property
    def _model(self) -> PreTrainedModel:
        model, report = AutoModelForTokenClassification.from_pretrained(
            self.name, trust_remote_code=False, output_loading_info=True
        )
        if missing := sorted(report["missing_keys"]):
            raise ValueError(f"the teacher {self.name} is not trained: it lacks {missing[0]}")
        return model.to(choose_device(self.device))


def _other_cases(index: int, words: Words) -> list[Words]:
    """Copies of some sentences as people write on the web, which keep the original's labels."""
    copies = []
    if index % LOWER_CASE == 0:
        copies.append([word.lower() for word in words])
    if index % UPPER_CASE == 1:
        copies.append([word.upper() for word in words])
    return [copy for copy in copies if copy != words]


def _types(labels: list[str]) -> set[str]:
    return {span.type for span in find_spans(labels)}

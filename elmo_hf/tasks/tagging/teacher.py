"""A Transformers tagger labels raw text here, from which a small and fast tagger then learns."""

import hashlib
import json
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig

from elmo_hf.io.atomic import staged
from elmo_hf.io.documents import Document, read_documents
from elmo_hf.io.records import Place
from elmo_hf.io.text import printable
from elmo_hf.model.crf import best_path_logits, constrain
from elmo_hf.model.label_schemes import OUTSIDE
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.model.unspaced import rule_for
from elmo_hf.runtime.batching import as_string, map_batches, naming
from elmo_hf.runtime.language import detect_language
from elmo_hf.runtime.progress import progress_bar
from elmo_hf.runtime.sentences import find_words, split_sentences
from elmo_hf.tasks.interface import Data, Example, TeacherOptions
from elmo_hf.tasks.label_paths import labels_of_paths
from elmo_hf.tasks.spans import find_spans
from elmo_hf.tasks.teachers import SAVED_TOGETHER
from elmo_hf_settings.reading import ReadOptions

from .partial_labels import PartialExample
from .teacher_labels import LabelMatch
from .teacher_model import TeacherModel

LOWER_CASE, UPPER_CASE = 8, 40  # one sentence in so many is also learnt in that case

Words = list[str]
Labels = list[str]


def taught_examples(
    options: TeacherOptions, data: Data[Words, Labels]
) -> Iterator[Example[Words, Labels]]:
    """Label the raw text with the labels of `data`, or with the teacher's if `data` is empty."""
    teacher = Teacher(
        options.teacher, data.labels, options.device, options.mapping, adds_types=not data.examples
    )
    sentences = list(_sentences(options, data))
    if not sentences:
        raise ValueError("--unlabelled holds no text")
    labelled = teacher.label([words for words, _ in sentences], options.folder)
    if all(label == OUTSIDE for labels in labelled for label in labels):
        warnings.warn("the teacher found no entity in the --unlabelled text", stacklevel=2)
    alternatives = teacher.match.alternatives
    for index, ((words, place), labels) in enumerate(zip(sentences, labelled, strict=True)):
        for copy in [words, *_other_cases(index, words)]:
            yield PartialExample(copy, labels, place, alternatives=alternatives)


def _sentences(options: TeacherOptions, data: Data[Words, Labels]) -> Iterator[tuple[Words, Place]]:
    """Split the raw text into sentences and words, as the trained tagger will split text."""
    # The options that name a format or a column are those of the labelled data.
    reading = ReadOptions(encoding=options.reading.encoding)
    documents = list(read_documents(options.texts, reading, name="the unlabelled text"))
    samples = [x.input for x in data.examples] if data.examples else (x.text for x in documents)
    language = detect_language(map(as_string, samples))
    rule = rule_for(word for example in data.examples for word in example.input)
    tokenizer = ElmoTokenizer(unspaced_scripts=rule, word_style=options.tokenizer.word_style)
    return sentences_in(documents, tokenizer, language, options.reading.pretokenized)


def sentences_in(
    documents: Iterable[Document],
    tokenizer: ElmoTokenizer,
    language: str | None,
    pretokenized: bool = False,
) -> Iterator[tuple[Words, Place]]:
    for document in documents:
        text, place = document.text, document.place
        if isinstance(text, str):
            with naming(place):
                words = find_words(text, tokenizer, pretokenized)
            for sentence in split_sentences(text, words, language):
                yield [text[start:end] for start, end in sentence], place
        elif text:
            yield list(text), place


class Teacher:
    def __init__(
        self,
        name: str,
        wanted: Labels,
        device: str | None,
        mapping: Mapping[str, str] | None = None,
        adds_types: bool = False,
    ) -> None:
        """Match the teacher's labels to the `wanted` ones, as `LabelMatch` describes."""
        self.name, self.device = name, device
        labels = AutoConfig.from_pretrained(name, trust_remote_code=False).id2label
        self.labels = [labels[index] for index in sorted(labels)]
        self.match = LabelMatch(self.labels, wanted, mapping or {}, adds_types)
        if not any(self.match.matches.values()):
            raise ValueError(
                f"the teacher {name} has the labels {', '.join(self.match.own)}, and the tagger "
                f"needs {', '.join(self.match.wanted)}: none is in both. To match them, give "
                "pairs such as --teacher-labels HUMAN=PER,CITY=LOC"
            )
        for line in self.match.summary():
            print(printable(line), file=sys.stderr)

    def label(self, sentences: list[Words], folder: Path) -> list[Labels]:
        """Label sentences, and save the work in `folder` as it comes, for a resumed run to read."""
        found = progress_bar(self._label_in_parts(sentences, folder), len(sentences), " sentences")
        return [self.match.translate(labels) for labels in found]

    def _label_in_parts(self, sentences: list[Words], folder: Path) -> Iterator[Labels]:
        for start in range(0, len(sentences), SAVED_TOGETHER):
            part = sentences[start : start + SAVED_TOGETHER]
            path = folder / f"labels-{hashlib.sha256(json.dumps(part).encode()).hexdigest()}.json"
            if not path.exists():
                labels = self._predict(part)
                with staged(path, "go on with --resume") as partial:
                    partial.write_text(json.dumps(labels), encoding="utf-8")
            yield from json.loads(path.read_text(encoding="utf-8"))

    def _predict(self, sentences: list[Words]) -> list[Labels]:
        """Take the best valid path, which mends names that each word's best label would break."""
        outside = torch.tensor([float(label == OUTSIDE) for label in self.match.spelled])
        scores = self._model.scores(sentences, fallback=outside)
        likeliest = [[self.labels[i] for i in row.argmax(1).tolist()] for row in scores]
        if self._begins_names_with_i(likeliest):
            return likeliest  # it learnt IOB1 or plain labels, in which any path is valid
        return list(map_batches(self._valid_paths, scores, size=len))

    def _begins_names_with_i(self, sentences: list[Labels]) -> bool:
        spelled = map(self.match.spell, sentences)
        firsts = [labels[span.start] for labels in spelled for span in find_spans(labels)]
        return 2 * sum(label.startswith("I-") for label in firsts) > len(firsts)

    def _valid_paths(self, scores: list[Tensor]) -> list[Labels]:
        lengths, size = [len(sentence) for sentence in scores], len(self.labels) + 1
        transitions = constrain(torch.zeros(size, size), self.match.spelled)
        padded = pad_sequence(scores, batch_first=True)
        paths = best_path_logits(padded, torch.tensor(lengths), transitions).argmax(2)
        return labels_of_paths(paths, lengths, self.labels)

    @cached_property
    def _model(self) -> TeacherModel:
        """A resumed run that has all its labels never loads the weights."""
        return TeacherModel(self.name, self.device)


def _other_cases(index: int, words: Words) -> list[Words]:
    """Copy some sentences in lower or upper case, as people write on the web."""
    copies = []
    if index % LOWER_CASE == 0:
        copies.append([word.lower() for word in words])
    if index % UPPER_CASE == 1:
        copies.append([word.upper() for word in words])
    return [copy for copy in copies if copy != words]

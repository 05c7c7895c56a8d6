"""Some tasks run on sentences. This module reads raw text for them, and splits it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import ClassVar, NamedTuple, TypeVar

from elmo_hf.io.documents import FORMAT_NAMES, Document, read_documents, texts_in
from elmo_hf.io.records import peek
from elmo_hf.io.sources import Source
from elmo_hf.model.tokenization_elmo import Offsets
from elmo_hf.runtime.batching import (
    MAX_SENTENCE_WORDS,
    SentenceTooLongError,
    map_groups,
    naming,
    require_short,
)
from elmo_hf.runtime.sentences import find_words, joined, lines_of, split_sentences, word_limit
from elmo_hf.runtime.wrapping import group_lines
from elmo_hf_settings.options import options_of
from elmo_hf_settings.reading import ReadOptions

from .predictor import Output, Predictor

PASSAGE_OPTIONS = options_of(ReadOptions, "wrapped", "pretokenized", "text_column", "language")
DOCUMENT_FORMATS = [x for x in FORMAT_NAMES if x not in ("text", "conllu")]  # a file is read whole

Found = TypeVar("Found")


class Passage(NamedTuple):
    """A passage is a text, with the words of each of its sentences as places in it."""

    text: str
    sentences: list[list[Offsets]]
    keeps_lines_apart: bool = False  # though a sentence has several, as under `lines`

    @property
    def size(self) -> int:
        return sum(map(len, self.sentences))

    def words(self, sentence: Sequence[Offsets]) -> list[str]:
        return [self.text[start:end] for start, end in sentence]

    def words_by_sentence(self) -> list[list[str]]:
        return [self.words(sentence) for sentence in self.sentences]


class PassagePredictor(Predictor[Passage, Output]):
    """The predictors of this kind find the sentences of each text themselves."""

    input_formats: ClassVar[Sequence[str]] = FORMAT_NAMES

    @property
    def splitting_rules(self) -> tuple[str | None, ...]:
        """Two predictors split any text alike if these are equal."""
        tokenizer = self.tokenizer
        rules = tokenizer.split, tokenizer.word_style, tokenizer.unspaced_scripts
        return (self.model.config.language, *rules, *sorted(tokenizer.added_tokens_encoder))

    def split(self, document: Document, reading: ReadOptions) -> Passage:
        with naming(document.place):
            return self._split(document.text, document.place.number, reading, document)

    def predict_passages(self, passages: Iterable[Passage]) -> Iterator[Output]:
        return self._run(passages)

    def _read(self, source: Source, reading: ReadOptions) -> Iterator[tuple[Document, Passage]]:
        for document, options in read_passages(source, reading, self.input_formats):
            yield document, self.split(document, options)

    def _prepare(self, texts: Iterable[object], reading: ReadOptions) -> Iterator[Passage]:
        found = texts_in(texts, reading.text_columns)
        return (self._split(text, index, reading) for index, text in enumerate(found))

    def _split(
        self, text: object, index: int, reading: ReadOptions, document: Document | None = None
    ) -> Passage:
        """Find the sentences of a text. A list of words is one sentence."""
        if isinstance(text, list | tuple) and all(isinstance(word, str) for word in text):
            text, words = joined(text)
            sentences = [words]
        elif not isinstance(text, str):
            raise TypeError(f"row {index}, counted from 0, is {text!r:.40} and not text")
        elif reading.lines:
            is_plain_text = document is not None and not document.is_record
            parts = lines_of(text) if is_plain_text else [text]
            sentences = list(self._as_sentences(parts, index, reading))
        else:
            words = find_words(text, self.tokenizer, reading.pretokenized)
            language = reading.language or self.model.config.language
            limit = word_limit(self.tokenizer)
            sentences = split_sentences(text, words, language, reading.wrapped, limit)
        longest = max(map(len, sentences), default=0)
        if longest > MAX_SENTENCE_WORDS:
            raise SentenceTooLongError(index, longest)
        keeps_lines_apart = reading.lines and not reading.wrapped
        return Passage(text, [words for words in sentences if words], keeps_lines_apart)

    def _as_sentences(
        self, parts: Iterable[str], index: int, reading: ReadOptions
    ) -> Iterator[list[Offsets]]:
        """Take each part of a text as one sentence."""
        offset = 0
        for part in parts:
            require_short(part, self.tokenizer, index)
            words = find_words(part, self.tokenizer, reading.pretokenized)
            yield [(offset + start, offset + end) for start, end in words]
            offset += len(part)


def read_passages(
    source: Source, reading: ReadOptions, formats: Sequence[str]
) -> Iterator[tuple[Document, ReadOptions]]:
    """Yield each document, with the options by which it is to be split."""
    unsplit = replace(reading, pretokenized=False)  # since offsets need the text as it is
    documents = read_documents(source, unsplit, formats)
    wrapped = False if reading.lines else reading.wrapped
    for document, is_joined in _join_wrapped_lines(documents, wrapped):
        yield document, replace(reading, wrapped=True) if is_joined else reading


def map_sentences(
    function: Callable[[Iterable[list[str]]], Iterable[Found]], passages: Iterable[Passage]
) -> Iterator[tuple[Passage, list[Found]]]:
    """Run `function` over the sentences of many passages, and yield each with its own results."""
    return map_groups(function, passages, Passage.words_by_sentence, size=len)


def _join_wrapped_lines(
    documents: Iterable[Document], wrapped: bool | None
) -> Iterator[tuple[Document, bool]]:
    """Yield each document, and whether it is several lines that wrapping had parted.

    Plain text keeps its line endings, so that offsets add up. Records pass unchanged.
    """
    for of_one_file in _by_file(documents):
        [first], contents = peek(of_one_file, 1)
        if first.is_record:
            yield from ((record, False) for record in contents)
            continue
        place = first.place
        for group in group_lines((f"{x.text}{x.ending}" for x in contents), wrapped):
            yield Document(("".join(group),), place, ending=""), len(group) > 1
            place = place._replace(number=place.number + len(group))


def _by_file(documents: Iterable[Document]) -> Iterator[Iterator[Document]]:
    files_begun = 0

    def file_of(document: Document) -> tuple[str, int]:
        nonlocal files_begun
        files_begun += document.place.number == 1  # a file may be named twice
        return document.place.source, files_begun

    return (group for _, group in groupby(documents, key=file_of))

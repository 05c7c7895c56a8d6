"""A table with a word in each row is scored by its sentences, and keeps its rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from elmo_hf.io.documents import read_tables
from elmo_hf.io.records import Record
from elmo_hf.io.results import Row
from elmo_hf.io.sources import Source
from elmo_hf.model.modeling_elmo import ElmoForLanguageModeling
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.batching import naming
from elmo_hf.runtime.progress import progress_bar
from elmo_hf.runtime.sentences import joined, split_sentences
from elmo_hf_settings.reading import ReadOptions

from .rendering import beside
from .scores import Score, score_sentences
from .words import INVISIBLE, Splitter

RESULTS = ("forward_surprisal", "backward_surprisal", "unknown")
MIN_DISTINCT_WORDS, MAX_REPEATS = 10, 1 / 3  # of a text's words that follow themselves


class Word(NamedTuple):
    row: int  # in the whole table
    text: str


class WordTable:
    """A word table is held in memory, since the rows of a group may lie anywhere in their file."""

    def __init__(self, source: Source, reading: ReadOptions) -> None:
        if reading.text_columns:
            raise ValueError("give --text-column for a text a row, or --word-column, and not both")
        self.language = reading.language
        self.records: list[Record] = []
        self.groups: list[list[Word]] = []
        for table in read_tables(source, reading):
            word_key = table.named(str(reading.word_column), "--word-column")
            group_keys = [table.named(name, "--group-column") for name in reading.group_columns]
            groups = defaultdict(list)
            for record in table:
                if (word := _cell(record, word_key)).strip():
                    group = tuple(_group_name(record, key) for key in group_keys)
                    groups[group].append(Word(len(self.records), word))
                self.records.append(record)
            self.groups += groups.values()

    def score(
        self, model: ElmoForLanguageModeling, tokenizer: ElmoTokenizer, shows_bar: bool
    ) -> tuple[list[Score], Iterator[Row]]:
        """Return the score of each sentence, and the rows with the results of their words."""
        language = self.language or model.config.language
        sentences = self.groups  # a protein is read whole
        if tokenizer.split == "words":
            sentences = [x for group in self.groups for x in self._sentences(group, language)]

        splitter, distinct = Splitter(tokenizer), {}  # a table may repeat a text for each reader
        for sentence in sentences:
            if (words := _texts(sentence)) not in distinct:
                with naming(self.records[sentence[0].row].place):
                    distinct[words] = splitter.split(words)
        counted = progress_bar(distinct.values(), len(distinct), " sentences", shows_bar, delay=2)
        by_words = dict(zip(distinct, score_sentences(model, tokenizer, counted), strict=True))
        scores = [by_words[_texts(sentence)] for sentence in sentences]
        return scores, self._rows(sentences, scores)

    def _sentences(self, group: list[Word], language: str | None) -> list[list[Word]]:
        self._require_reading_order(group)
        text, offsets = joined([" ".join(INVISIBLE.sub("", x.text).split()) for x in group])
        remaining = iter(group)
        found = split_sentences(text, offsets, language, wrapped=True)
        return [list(islice(remaining, len(sentence))) for sentence in found]

    def _require_reading_order(self, group: list[Word]) -> None:
        """Refuse a table that is sorted by word, or that has a row for each reader of a word."""
        words = _texts(group)
        repeats = [b for a, b in pairwise(group) if a.text == b.text]
        if len(set(words)) >= MIN_DISTINCT_WORDS and len(repeats) > MAX_REPEATS * len(words):
            raise self.records[repeats[0].row].place.error(
                f"{repeats[0].text!r} follows itself, as {len(repeats):,} of this text's "
                f"{len(words):,} words do: put the rows in reading order, and if each reader has "
                "rows of their own, name the readers' column as another --group-column"
            )

    def _rows(self, sentences: Sequence[list[Word]], scores: Sequence[Score]) -> Iterator[Row]:
        results: list[tuple[object, ...]] = [(None,) * len(RESULTS)] * len(self.records)
        for sentence, score in zip(sentences, scores, strict=True):
            unknown = set(score.unknown)
            for position, (forward, backward) in enumerate(score.surprisal.tolist()):
                results[sentence[position].row] = forward, backward, position in unknown
        for record, values in zip(self.records, results, strict=True):
            row = dict(zip(RESULTS, values, strict=True))
            yield beside(record.values, row) | row


def _texts(words: Sequence[Word]) -> tuple[str, ...]:
    return tuple(word.text for word in words)


def _cell(record: Record, key: str) -> str:
    if key not in record.values:
        raise record.place.error(f"{key!r} is missing")
    value = record.values[key]
    if isinstance(value, list | dict):
        raise record.place.error(f"{key!r} must be a single value, not {value!r:.60}")
    return "" if value is None else str(value)


def _group_name(record: Record, key: str) -> str:
    if name := _cell(record, key):
        return name
    raise record.place.error(f"{key!r} is empty, so this word belongs to no group")

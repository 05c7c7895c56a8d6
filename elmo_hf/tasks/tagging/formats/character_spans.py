"""A text with spans of characters is turned into words with labels here."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from elmo_hf.io.records import Notes, Place, Record
from elmo_hf.model.tokenization_elmo import ElmoTokenizer, Offsets
from elmo_hf.runtime.batching import naming, require_short
from elmo_hf.runtime.sentences import find_words
from elmo_hf.tasks.interface import Raw
from elmo_hf.tasks.spans import CUT_WORDS, Span, as_labels, cut_words, words_within
from elmo_hf.tasks.tagging.sentences import Sentence, pair_up

OVERLAPS = "overlapping spans left out for a longer one"
IN_UTF_16 = "records whose offsets count UTF-16 units"
TELLING_SPANS = 4  # fewer that cut a word may well be meant to


class Given(NamedTuple):
    """This is a span as its record has it."""

    start: int
    end: int
    type: str
    quoted: str | None


class SpanReader:
    def __init__(
        self,
        records: Sequence[Record],
        text_key: str,
        span_key: str,
        pretokenized: bool,
        notes: Notes,
    ) -> None:
        self.text_key, self.span_key = text_key, span_key
        self.pretokenized, self.notes = pretokenized, notes
        self.splitter = ElmoTokenizer(unspaced_scripts="split")
        self.in_utf_16 = self._counts_utf_16(records)
        self._require_characters(records)

    def read(self, record: Record) -> Sentence:
        """Of spans that overlap the longest is kept. A word is cut where an edge is inside it."""
        text, given = self._parts(record)
        if self.in_utf_16 and _has_astral(text):
            given = _from_utf_16(text, given)
            self.notes.count(IN_UTF_16)
        for span in given:
            if fault := _fault(text, span):
                raise record.place.error(fault)
        spans = without_overlaps([Span(x.start, x.end, x.type) for x in given], len(text))
        self.notes.count(OVERLAPS, len(given) - len(spans))

        whole = self._word_offsets(record, text)
        words = cut_words(whole, [(span.start, span.end) for span in spans])
        self.notes.count(CUT_WORDS, len(words) - len(whole))
        covered = [(words_within(words, start, end), type_) for start, end, type_ in spans]
        labels = as_labels([Span(x.start, x.stop, type_) for x, type_ in covered if x], len(words))
        return pair_up(record.place, [text[a:b] for a, b in words], labels, Raw(text, words))

    def _parts(self, record: Record) -> tuple[str, list[Given]]:
        text, spans = record.values.get(self.text_key), record.values[self.span_key]
        if not isinstance(text, str):
            raise record.place.error(f"{self.text_key!r} must be text, not {text!r:.60}")
        if not isinstance(spans, list):
            raise record.place.error(
                f"{self.span_key!r} must be a list of spans, not {spans!r:.60}"
            )
        return text, [_given(record.place, span) for span in spans]

    def _counts_utf_16(self, records: Sequence[Record]) -> bool:
        """A browser counts an emoji as two. The spans after one show which way a file counts."""
        as_given = converted = 0
        for text, spans in map(self._parts, records):
            if _has_astral(text):
                as_given += sum(_misfit(text, span) for span in spans)
                converted += sum(_misfit(text, span) for span in _from_utf_16(text, spans))
        return converted < as_given

    def _require_characters(self, records: Sequence[Record]) -> None:
        """Offsets that count words or bytes, or include their end, cut most words in two."""
        spans = [
            (record.place, text, span)
            for record, (text, given) in zip(records, map(self._parts, records), strict=True)
            for span in given
            if span.quoted is None and not _has_astral(text)
        ]
        cutting = [(place, text, span) for place, text, span in spans if _cuts_a_word(text, span)]
        if len(cutting) >= max(TELLING_SPANS, 2 * len(spans) / 3):
            place, text, span = cutting[0]
            raise place.error(
                f"most spans begin or end inside a word, as {text[span.start : span.end]!r:.60} "
                "does: an offset counts characters, and the end lies past the last of them"
            )

    def _word_offsets(self, record: Record, text: str) -> list[Offsets]:
        """Take Prodigy's own words, which its annotators saw, or else split the text."""
        tokens = record.values.get("tokens")
        given = [_edges(token) for token in tokens] if isinstance(tokens, list) else []
        if given and all(given):
            return [x for x in given if x and text[x[0] : x[1]].strip()]
        with naming(record.place):
            require_short(text, self.splitter, record.place.number)
        return find_words(text, self.splitter, self.pretokenized)


def _edges(item: object) -> Offsets | None:
    values = item if isinstance(item, dict) else {}
    start, end = (values.get(x, values.get(f"{x}_offset")) for x in ("start", "end"))
    return (start, end) if isinstance(start, int) and isinstance(end, int) else None


def _given(place: Place, span: object) -> Given:
    fields = span
    if isinstance(span, list | tuple):
        fields = dict(zip(["start", "end", "label"], span, strict=False))
    edges = _edges(fields)
    if edges is None or not isinstance(fields, dict):
        raise place.error(f"the span {span!r:.80} has no start and end")
    type_ = next((fields[key] for key in ("label", "labels", "type") if fields.get(key)), None)
    if isinstance(type_, list) and len(type_) == 1:
        [type_] = type_
    if not isinstance(type_, str):
        raise place.error(f"the span {span!r:.80} needs one label, by name")
    quoted = fields.get("text")
    return Given(*edges, type_, quoted if isinstance(quoted, str) else None)


def _fault(text: str, span: Given) -> str | None:
    covered = text[span.start : span.end]
    if not (0 <= span.start < span.end <= len(text) and covered.strip()):
        return f"the span {span.start} to {span.end} holds none of {len(text):,} characters"
    if span.quoted is not None and _squeezed(span.quoted) != _squeezed(covered):
        return f"the span of {span.quoted!r:.60} points to {covered!r:.60}"
    return None


def _misfit(text: str, span: Given) -> int:
    """Count the things that speak against a span: a fault, and each edge that is not a word's."""
    if _fault(text, span):
        return 3
    pairs = (text[max(0, edge - 1) : edge + 1] for edge in (span.start, span.end))
    covered = text[span.start : span.end]
    return sum(len(pair) == 2 and pair.isalnum() for pair in pairs) + int(
        covered != covered.strip()
    )


def _cuts_a_word(text: str, span: Given) -> bool:
    """Only Latin letters count, since most entities in Korean or Chinese do cut a word."""
    pairs = (text[edge - 1 : edge + 1] for edge in (span.start, span.end) if edge > 0)
    return any(len(pair) == 2 and pair.isascii() and pair.isalpha() for pair in pairs)


def _has_astral(text: str) -> bool:
    return bool(text) and max(text) > "\uffff"


def _from_utf_16(text: str, spans: list[Given]) -> list[Given]:
    units = list(accumulate((2 if character > "\uffff" else 1 for character in text), initial=0))
    return [
        x._replace(start=bisect_left(units, x.start), end=bisect_left(units, x.end)) for x in spans
    ]


def without_overlaps(spans: list[Span], length: int) -> list[Span]:
    """Keep the longest of spans that overlap, and of equally long ones the first."""
    kept, taken = [], bytearray(length)
    for span in sorted(spans, key=lambda span: (span.start - span.end, span.start)):
        if taken.find(1, span.start, span.end) < 0:
            taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept.append(span)
    return kept


def _squeezed(text: str) -> str:
    return "".join(text.replace("\\n", "").split())  # Label Studio spells out a line break

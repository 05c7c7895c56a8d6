"""Records into sentences: lists of words and labels, or text with spans of characters."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from ..batching import SentenceTooLongError, require_short
from ..crf import OUTSIDE
from ..files.records import Record, key_among
from ..files.text import LineError
from ..tokenization_elmo import ElmoTokenizer
from .rows import LABEL_NAMES, WORD_NAMES, Reading, Row, items, pair_up
from .spans import Span

TEXT_NAMES = ["text", "data", "content", "sentence"]
SPAN_NAMES = ["spans", "entities", "label", "labels", "ner", "annotations"]
UNLABELLED = "records left out as rejected, skipped or not annotated"
OVERLAPS = "overlapping spans left out for a longer one"
CUTS = "words cut in two at a span's edge"


def read_records(records: Iterable[Record], word_key: str | None, label_key: str | None) -> Reading:
    found = [(number, _flattened(record)) for number, record in records]
    kept = [(number, record) for number, record in found if record is not None]
    counts, keys = Counter({UNLABELLED: len(found) - len(kept)}), ("", "")
    if span_key := _span_key([record for _, record in kept], label_key):
        splitter, sentences = ElmoTokenizer(), []
        for record in kept:
            keys = key_among(record, word_key, TEXT_NAMES, "--word-column"), span_key
            sentences.append(_from_spans(record, *keys, splitter, counts))
        columns = f"text from {keys[0]!r}, spans of characters from {keys[1]!r}"
    else:
        sentences = []
        for record in kept:
            keys = _list_keys(record, word_key, label_key)
            sentences.append(_from_lists(record, *keys))
        columns = f"words from {keys[0]!r}, labels from {keys[1]!r}"
    return Reading(sentences, columns, [f"{what}: {n:,}" for what, n in counts.items() if n])


def _flattened(record: dict[str, Any]) -> dict[str, Any] | None:
    """Label Studio's task as a text and its spans. None for what an annotator did not accept."""
    if record.get("answer") in ("reject", "ignore"):  # Prodigy
        return None
    if not (isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)):
        return record
    done = [x for x in record["annotations"] if isinstance(x, dict) and not x.get("was_cancelled")]
    if not done:
        return None
    results = max(done, key=lambda x: bool(x.get("ground_truth"))).get("result") or []
    values = [x.get("value") for x in results if isinstance(x, dict)]
    texts = [value for value in record["data"].values() if isinstance(value, str)]
    spans = [value for value in values if isinstance(value, dict) and "labels" in value]
    return ({"text": texts[0]} if len(texts) == 1 else {}) | record["data"] | {"spans": spans}


def _span_key(records: list[dict[str, Any]], asked: str | None) -> str | None:
    """The key of the spans, unless the records have a label for each word."""
    firsts: dict[str, set[type]] = {}
    for record in records:
        for key, value in record.items():
            if isinstance(value, list):
                firsts.setdefault(key, set()).update(map(type, value[:1]))
    if not asked and any(firsts.get(name, set()) & {str, int} for name in LABEL_NAMES):
        return None
    names = [name for name in ([asked] if asked else SPAN_NAMES) if name in firsts]
    names = [name for name in names if firsts[name] <= {list, dict}]
    has_text = any(isinstance(x, str) for record in records[:1] for x in record.values())
    return max(names, key=lambda name: bool(firsts[name]), default=None) if has_text else None


def _list_keys(record: Record, word_key: str | None, label_key: str | None) -> tuple[str, str]:
    lists = {key.lower() for key, value in record[1].items() if isinstance(value, list)}
    words, labels = (
        sorted(x, key=lambda name: name not in lists) for x in (WORD_NAMES, LABEL_NAMES)
    )
    return (
        key_among(record, word_key, words, "--word-column"),
        key_among(record, label_key, labels, "--label-column"),
    )


def _from_lists(record: Record, word_key: str, label_key: str) -> list[Row]:
    line, words, labels = record[0], record[1][word_key], record[1][label_key]
    words = items(words) if isinstance(words, str) else words
    labels = items(labels, labels=True) if isinstance(labels, str) else labels
    labels = [labels] if isinstance(labels, int) else labels
    for key, values, kinds in (word_key, words, {str}), (label_key, labels, {str, int}):
        if not (isinstance(values, list) and set(map(type, values)) <= kinds):
            raise LineError(line, f"{key!r} must be a list of strings, not {values!r:.60}")
    return pair_up(line, words, labels)


def _from_spans(
    record: Record, text_key: str, span_key: str, splitter: ElmoTokenizer, counts: Counter[str]
) -> list[Row]:
    """Of spans that overlap the longest is kept. A word is cut where a span's edge is inside it."""
    line, values = record
    if not isinstance(text := values[text_key], str):
        raise LineError(line, f"{text_key!r} must be text, not {text!r:.60}")
    spans = [_span(line, text, given) for given in values.get(span_key) or []]
    kept, taken = [], bytearray(len(text))
    for span in sorted(spans, key=lambda span: (span.start - span.end, span.start)):
        if taken.find(1, span.start, span.end) < 0:
            taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept.append(span)
    edges = sorted({edge for span in kept for edge in span[:2]})
    whole = _word_offsets(line, text, values.get("tokens"), splitter)
    inside = (edges[bisect_left(edges, a + 1) : bisect_left(edges, b)] for a, b in whole)
    words = [x for (a, b), cuts in zip(whole, inside, strict=True) for x in pairwise([a, *cuts, b])]
    counts.update({OVERLAPS: len(spans) - len(kept), CUTS: len(words) - len(whole)})

    labels = [OUTSIDE] * len(words)
    for start, end, type_ in kept:
        first, last = (bisect_left(words, (edge, 0)) for edge in (start, end))
        labels[first:last] = [f"{'I' if i else 'B'}-{type_}" for i in range(last - first)]
    return pair_up(line, [text[start:end] for start, end in words], labels)


def _word_offsets(line: int, text: str, tokens: Any, splitter: ElmoTokenizer) -> list[Any]:
    """Prodigy's own words, which its annotators saw; or else ours."""
    given = [_edges(token) for token in tokens] if isinstance(tokens, list) else []
    if given and all(isinstance(edge, int) for edges in given for edge in edges):
        return [(start, end) for start, end in given if text[start:end].strip()]
    try:
        require_short(text, splitter, line)
    except SentenceTooLongError as error:
        raise LineError(line, error.cause) from None
    return splitter.word_offsets(text)


def _edges(item: Any) -> tuple[Any, Any]:
    values = item if isinstance(item, dict) else {}
    start, end = (values.get(x, values.get(f"{x}_offset")) for x in ("start", "end"))
    return start, end


def _span(line: int, text: str, given: Any) -> Span:
    fields = (
        dict(zip(["start", "end", "label"], given, strict=False)) if type(given) is list else given
    )
    start, end = _edges(fields)
    if not (isinstance(start, int) and isinstance(end, int)):
        raise LineError(line, f"the span {given!r:.80} has no start and end")
    type_ = next((fields[key] for key in ("label", "labels", "type") if fields.get(key)), None)
    type_ = type_[0] if isinstance(type_, list) and len(type_) == 1 else type_
    if not isinstance(type_, str):
        raise LineError(line, f"the span {given!r:.80} needs one label, by name")
    if not (0 <= start < end <= len(text) and text[start:end].strip()):
        raise LineError(line, f"the span {start} to {end} holds none of {len(text):,} characters")
    quoted = fields.get("text")
    if isinstance(quoted, str) and _squeezed(quoted) != _squeezed(text[start:end]):
        raise LineError(line, f"the span of {quoted!r:.60} points to {text[start:end]!r:.60}")
    return Span(start, end, type_)


def _squeezed(text: str) -> str:
    return "".join(text.replace("\\n", "").split())  # Label Studio spells out a line break

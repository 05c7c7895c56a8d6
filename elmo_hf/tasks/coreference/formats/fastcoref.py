"""fastcoref has a `text` whose mentions count characters, or `tokens` whose mentions count words.

An end in characters lies after the mention, and an end in words is its last.
"""

from collections.abc import Iterator

from elmo_hf.io.records import Notes, Place, Record
from elmo_hf.io.table import Table
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.sentences import find_words
from elmo_hf.tasks.reading.values import as_strings
from elmo_hf.tasks.spans import CUT_WORDS, cut_words, words_within

from .clusters import ClusteredDocument, Clusters, as_clusters, find_sentences

COUNTING = "beside 'text', a mention counts characters, and its end lies past the last of them"


def recognise(table: Table) -> bool:
    has_words = table.values("text") or table.values("tokens")
    return table.has("clusters") and bool(has_words) and not table.values("sentences")


def read(table: Table, notes: Notes) -> Iterator[ClusteredDocument]:
    tokenizer = ElmoTokenizer(unspaced_scripts="split")
    for record in table:
        place, values = record
        clusters = as_clusters(values.get("clusters"), place)
        if values.get("tokens"):
            notes.choose("words from 'tokens', mentions from 'clusters'")
            words = as_strings(values["tokens"], place, "'tokens' must be a list of words")
            yield ClusteredDocument(place, find_sentences(words, clusters), clusters)
        else:
            notes.choose("text from 'text', mentions in characters from 'clusters'")
            yield _from_text(record, clusters, tokenizer, notes)


def _from_text(
    record: Record, given: Clusters, tokenizer: ElmoTokenizer, notes: Notes
) -> ClusteredDocument:
    text = record.values.get("text")
    if not isinstance(text, str):
        raise record.place.error(f"'text' must be text, not {text!r:.60}")
    mentions = [mention for cluster in given for mention in cluster]
    for start, end in mentions:
        _require_characters(text, start, end, record.place)
    whole = find_words(text, tokenizer)
    offsets = cut_words(whole, mentions)
    cuts = len(offsets) - len(whole)
    if text.isascii() and cuts > max(2, len(mentions) / 2):  # in Korean, most mentions do cut one
        raise record.place.error(f"most mentions begin or end inside a word: {COUNTING}")
    notes.count(CUT_WORDS, cuts)
    ranges = [[words_within(offsets, *mention) for mention in cluster] for cluster in given]
    clusters = [[(x.start, x.stop - 1) for x in cluster] for cluster in ranges]
    words = [text[start:end] for start, end in offsets]
    return ClusteredDocument(
        record.place, find_sentences(words, clusters, (text, offsets)), clusters
    )


def _require_characters(text: str, start: int, end: int, place: Place) -> None:
    if not (0 <= start < end <= len(text) and text[start:end].strip()):
        cause = f"the mention {start} to {end} holds none of {len(text):,} characters"
        raise place.error(f"{cause}: {COUNTING}")

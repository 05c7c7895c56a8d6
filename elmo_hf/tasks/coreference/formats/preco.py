"""PreCo gives a mention as its sentence, its first word and the word after its last."""

from collections.abc import Iterator
from itertools import accumulate

from elmo_hf.io.records import Notes, Place
from elmo_hf.io.table import Table

from .clusters import ClusteredDocument, Sentences, Span, as_mentions, as_sentences


def recognise(table: Table) -> bool:
    return table.has("sentences", "mention_clusters")


def read(table: Table, notes: Notes) -> Iterator[ClusteredDocument]:
    notes.choose("words from 'sentences', mentions from 'mention_clusters'")
    for place, values in table:
        # A sentence of one space divides two paragraphs.
        given = as_sentences(values.get("sentences"), place)
        sentences = [words if "".join(words).strip() else [] for words in given]
        starts = list(accumulate(map(len, sentences), initial=0))
        clusters = [
            [_span(mention, sentences, starts, place) for mention in cluster]
            for cluster in as_mentions(values.get("mention_clusters"), 3, place)
        ]
        yield ClusteredDocument(place, [words for words in sentences if words], clusters)


def _span(mention: list[int], sentences: Sentences, starts: list[int], place: Place) -> Span:
    sentence, start, end = mention
    if not (0 <= sentence < len(sentences) and 0 <= start < end <= len(sentences[sentence])):
        raise place.error(f"the mention {mention} is not a sentence, a start and an end in it")
    return starts[sentence] + start, starts[sentence] + end - 1

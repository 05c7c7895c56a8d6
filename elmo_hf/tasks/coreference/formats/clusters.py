"""The plain layout has `sentences`, and in `clusters` the first and last word of each mention."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from elmo_hf.io.records import Notes, Place
from elmo_hf.io.table import Table
from elmo_hf.model.tokenization_elmo import Offsets
from elmo_hf.runtime.sentences import joined, split_sentences
from elmo_hf.tasks.reading.values import as_integers, as_list, as_strings

Sentences = list[list[str]]
Span = tuple[int, int]  # the first and the last word, counted through the document
Clusters = list[list[Span]]


class ClusteredDocument(NamedTuple):
    place: Place
    sentences: Sentences
    clusters: Clusters


def recognise(table: Table) -> bool:
    return True


def read(table: Table, notes: Notes) -> Iterator[ClusteredDocument]:
    place = table.sample[0].place
    if table.has("subtoken_map"):
        raise place.error(
            "its sentences are word pieces, as SpanBERT's are, which is a format that we do not "
            "read: give the files of whole words from which it was made"
        )
    if not table.has("sentences", "clusters"):
        columns = ", ".join(table.keys[:30])
        raise place.error(f"the columns {columns} are of a format that we do not read")
    notes.choose("words from 'sentences', mentions from 'clusters'")
    for place, values in table:
        sentences = as_sentences(values.get("sentences"), place)
        yield ClusteredDocument(place, sentences, as_clusters(values.get("clusters"), place))


def as_sentences(value: object, place: Place) -> Sentences:
    wanted = "'sentences' must be a list of lists of words"
    return [as_strings(words, place, wanted) for words in as_list(value, place, wanted)]


def as_mentions(value: object, count: int, place: Place) -> list[list[list[int]]]:
    """Read clusters whose mentions are `count` numbers each."""
    wanted = f"the clusters must be lists of mentions, each of which is {count} numbers"
    return [
        [as_integers(mention, count, place, wanted) for mention in as_list(cluster, place, wanted)]
        for cluster in as_list(value, place, wanted)
    ]


def as_clusters(value: object, place: Place) -> Clusters:
    return [[(first, last) for first, last in x] for x in as_mentions(value, 2, place)]


def find_sentences(
    words: list[str], clusters: Clusters, raw: tuple[str, list[Offsets]] | None = None
) -> Sentences:
    """Split a document that marks no sentence ends, and never inside a mention."""
    text, offsets = raw or joined(words)
    edges = list(accumulate(map(len, split_sentences(text, offsets)), initial=0))
    inside = {
        edge
        for cluster in clusters
        for first, last in cluster
        for edge in edges[bisect_right(edges, first) : bisect_right(edges, last)]
        if edge < len(words)
    }
    return [words[start:end] for start, end in pairwise(x for x in edges if x not in inside)]

"""In `conll2012_ontonotesv5`, a sentence's `coref_spans` are a cluster, a first and a last word."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

from elmo_hf.io.records import Notes, Place
from elmo_hf.io.table import Table
from elmo_hf.tasks.reading.conll2012 import UNANNOTATED
from elmo_hf.tasks.reading.ontonotes_rows import has_sentences_with, sentences_of
from elmo_hf.tasks.reading.values import as_strings

from .clusters import ClusteredDocument, Span, as_mentions


def recognise(table: Table) -> bool:
    return has_sentences_with(table, "coref_spans")


def read(table: Table, notes: Notes) -> Iterator[ClusteredDocument]:
    notes.choose("words from 'words', mentions from 'coref_spans'")
    for record in table:
        groups = groupby(sentences_of(record), key=lambda sentence: sentence.get("part_id"))
        parts = [_part(sentences, record.place) for _, sentences in groups]
        if any(part.clusters for part in parts):
            yield from parts
        else:
            notes.count(UNANNOTATED)


def _part(given: Iterable[dict[str, object]], place: Place) -> ClusteredDocument:
    """Each part of a document numbers its clusters anew."""
    sentences, start = [], 0
    clusters: dict[int, list[Span]] = defaultdict(list)
    for sentence in given:
        words = as_strings(sentence.get("words"), place, "'words' must be a list of strings")
        [mentions] = as_mentions([sentence.get("coref_spans")], 3, place)
        for cluster, first, last in mentions:
            clusters[cluster].append((start + first, start + last))
        sentences.append(words)
        start += len(words)
    return ClusteredDocument(place, sentences, list(clusters.values()))

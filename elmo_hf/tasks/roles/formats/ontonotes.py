"""In `conll2012_ontonotesv5`, each sentence of a document has its `words` and `srl_frames`."""

from collections.abc import Iterator

from elmo_hf.io.records import Notes
from elmo_hf.io.table import Table
from elmo_hf.tasks.reading.conll2012 import TELLING_WORDS, UNANNOTATED
from elmo_hf.tasks.reading.ontonotes_rows import has_sentences_with, sentences_of

from .frames import NO_PREDICATE, PREDICATE, FramedSentence, framed_sentence


def recognise(table: Table) -> bool:
    return has_sentences_with(table, "srl_frames")


def read(table: Table, notes: Notes) -> Iterator[FramedSentence]:
    notes.choose("words from 'words', frames from 'srl_frames'")
    for record in table:
        sentences = [
            framed_sentence(record.place, sentence.get("words"), sentence.get("srl_frames"))
            for sentence in sentences_of(record)
        ]
        size = sum(len(sentence.words) for sentence in sentences)
        if size >= TELLING_WORDS and not any(sentence.frames for sentence in sentences):
            notes.count(UNANNOTATED)
            continue
        for sentence in sentences:
            frames = [labels for labels in sentence.frames if f"B-{PREDICATE}" in labels]
            notes.count(NO_PREDICATE, len(sentence.frames) - len(frames))
            yield sentence._replace(frames=frames)

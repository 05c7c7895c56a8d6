"""GUM and OntoGUM have a number, a word and the mentions in each row, and no sentence ends."""

from collections.abc import Iterator

from elmo_hf.io.files import File
from elmo_hf.io.records import Notes
from elmo_hf.tasks.reading import conll2012

from .brackets import edges_in
from .clusters import ClusteredDocument, find_sentences
from .conll2012 import read_documents

WORD_COLUMN = 1


def recognise(file: File) -> bool:
    rows = conll2012.sample_rows(file)
    are_numbered = all(len(cells) <= 3 and cells[0].isdigit() for cells in rows)
    return are_numbered and any(len(x) == 3 and edges_in(x[2]) is not None for x in rows)


def read(file: File, notes: Notes) -> Iterator[ClusteredDocument]:
    for document in read_documents(file, conll2012.word_column(file, WORD_COLUMN, notes), notes):
        if len(document.sentences) == 1:
            sentences = find_sentences(document.sentences[0], document.clusters)
            document = document._replace(sentences=sentences)
        yield document

"""CoNLL-2012 and LitBank have the word in column 4, and the mentions in the last column."""

from collections.abc import Iterator
from itertools import groupby

from elmo_hf.io.files import File
from elmo_hf.io.records import Notes
from elmo_hf.tasks.reading import conll2012
from elmo_hf.tasks.reading.conll2012 import Sentence

from .brackets import Mentions, edges_in
from .clusters import ClusteredDocument


def recognise(file: File) -> bool:
    rows = conll2012.sample_rows(file)
    marked = sum(len(cells) > 1 and edges_in(cells[-1]) is not None for cells in rows)
    return conll2012.has_its_first_columns(rows) or 2 * marked > len(rows)


def read(file: File, notes: Notes) -> Iterator[ClusteredDocument]:
    rows = conll2012.sample_rows(file)
    usual = None
    if conll2012.has_its_first_columns(rows):
        usual = conll2012.WORD_COLUMN
    elif all(len(cells) <= 2 for cells in rows):
        usual = 0
    return read_documents(file, conll2012.word_column(file, usual, notes), notes)


def read_documents(file: File, word_column: int, notes: Notes) -> Iterator[ClusteredDocument]:
    """Each part of an OntoNotes document has clusters of its own, and so counts as a document."""

    def has_mentions(sentence: Sentence) -> bool:
        return any(_last_cell(cells, word_column) not in ("-", "_") for cells in sentence.rows)

    sentences = conll2012.annotated(conll2012.read_sentences(file), has_mentions, notes, 0)
    for _, part in groupby(sentences, key=lambda sentence: sentence.part):
        yield _document(list(part), word_column)


def _document(sentences: list[Sentence], word_column: int) -> ClusteredDocument:
    words = [sentence.words(word_column) for sentence in sentences]
    rows = ((x.place_of(index), cells) for x in sentences for index, cells in enumerate(x.rows))
    mentions = Mentions()
    for position, (place, cells) in enumerate(rows):
        cell = _last_cell(cells, word_column)
        edges = edges_in(cell)
        if edges is None:
            raise place.error(f"the last column has {cell!r}, and not mentions such as (3)|(7")
        for edge in edges:
            mentions.add(edge, position, position, place)
    return ClusteredDocument(sentences[0].place, words, mentions.clusters(sentences[0].place))


def _last_cell(cells: list[str], word_column: int) -> str:
    """LitBank leaves the cell empty outside mentions, so a placeholder or the word comes last."""
    return cells[-1] if len(cells) > word_column + 1 else "-"

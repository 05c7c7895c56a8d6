"""`conll2012_ontonotesv5` from `datasets` has a row for each document, with its `sentences`."""

from elmo_hf.io.records import Record
from elmo_hf.io.table import Table


def has_sentences_with(table: Table, key: str) -> bool:
    documents = (x for x in table.values("sentences") if isinstance(x, list) and x)
    first = next(documents, [None])[0]
    return isinstance(first, dict) and key in first


def sentences_of(record: Record) -> list[dict[str, object]]:
    sentences = record.values.get("sentences")
    if not (isinstance(sentences, list) and all(isinstance(x, dict) for x in sentences)):
        raise record.place.error("'sentences' must be a list of dictionaries, each with 'words'")
    return sentences

"""These are the formats of sentences with a label for each word."""

from elmo_hf.tasks.reading import Formats

from . import (
    brat,
    columns,
    conll,
    conll2012,
    conllu,
    fasta,
    lists,
    parallel,
    residues,
    spans,
    webanno,
    word_rows,
    word_tags,
)


def _from_tuple(row: object) -> dict[str, object] | None:
    match row:
        case [str() as text, dict() as annotations]:  # spaCy's
            return {"text": text, **annotations}
        case [words, labels]:
            return {"words": words, "labels": labels}
    return None


FORMATS = Formats(
    of_files={
        "brat": brat,
        "fasta": fasta,
        "parallel": parallel,
        "webanno": webanno,
        "conllu": conllu,
        "conll-2012": conll2012,
        "word-tag": word_tags,
        **dict.fromkeys(conll.SEPARATORS, conll),
    },
    of_tables=[spans, residues, word_rows, lists],
    from_tuple=_from_tuple,
    headings=columns.HEADINGS,
)

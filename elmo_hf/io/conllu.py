"""CoNLL-U, the format of Universal Dependencies, has a word a row in ten columns."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from .cells import Cells
from .files import File
from .records import Record

COLUMNS = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
NO_WORD = re.compile(r"\d+-\d+|\d+\.[1-9]\d*")  # the ids of contractions and empty nodes
_FEATURE = re.compile(r"(?:^|[| ])([\w:-]+)=(.*?)(?=\||$| [\w:-]+=)")


class Block(NamedTuple):
    """A block holds the lines of one sentence."""

    comments: list[str]
    rows: list[Cells]  # with those of contractions and empty nodes


def is_conllu(file: File) -> bool:
    rows = [text.split("\t") for text in file.data_sample]
    if not rows or len(rows[0]) != len(COLUMNS) or rows[0][0].partition("-")[0] not in ("0", "1"):
        return False
    has_ids = all(row[0].isdigit() or NO_WORD.fullmatch(row[0]) for row in rows)
    return has_ids and not any(" " in row[3] for row in rows if len(row) > 3)


def conllu_records(file: File) -> Iterator[Record]:
    for _, rows in read_blocks(file):
        if rows:
            words = [cells[1] for _, cells in rows if cells[0].isdigit()]
            yield Record(file.place(rows[0].line), {"tokens": words})


def read_blocks(file: File) -> Iterator[Block]:
    for is_filled, lines in groupby(file.lines(), key=lambda line: bool(line.text.strip())):
        if not is_filled:
            continue
        block = Block([], [])
        for number, text in lines:
            cells = text.rstrip(" ").split("\t")
            if text.startswith("#"):
                block.comments.append(text)
            elif len(cells) == len(COLUMNS):
                block.rows.append(Cells(number, cells))
            else:
                raise file.place(number).error(f"{len(cells)} columns, where CoNLL-U has 10")
        yield block


def features(cell: str) -> dict[str, str]:
    """Read a cell such as `SpaceAfter=No|name=B-PER`, with its keys in lower case."""
    if "=" not in cell:
        return {}
    return {key.lower(): value for key, value in _FEATURE.findall(cell)}

"""FASTA gives each protein a header that begins with >, and then lines of residues.

In its labelled form, a protein has one line of residues and one line with a label for each.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from .files import File, Line
from .headings import TITLE_ROWS
from .records import Place, Record, peek

SUFFIXES = {".fasta", ".fa", ".faa", ".fas"}
BLOCK = 10  # residues between two spaces, as databases print them
SAMPLE_ENTRIES = 100
_RESIDUES = re.compile(r"[A-Za-z*.-]+")  # with the stop and the gaps of an alignment
_NO_PROSE = re.compile(rf"[A-Z*.-]{{{BLOCK},}}|[A-Za-z*.-]{{30,}}")
_LABELS = re.compile(r"[HECGIBTSLP~.\d-]{5,}")  # DSSP's letters for secondary structure, or digits
_UNIPROT = re.compile(r"(?:sp|tr)\|([^|]+)\|.*")
_PIR = re.compile(r">(?:P1|F1|D[LC]|R[LC]|N[13]|XX);")  # then a line of description follows
_COMMENT_MARKS = (";", "#")


class Entry(NamedTuple):
    place: Place
    header: str
    lines: list[Line]  # without spaces

    @property
    def id(self) -> str:
        if not self.header.strip():
            raise self.place.error("a header without an id")
        word = self.header.split()[0]
        accession = _UNIPROT.fullmatch(word)
        return accession[1] if accession else word


def is_fasta(file: File) -> bool:
    """Recognise FASTA by its name, or by residues under a header. Quoted mail has > too."""
    if SUFFIXES & file.suffixes:
        return True
    lines = [text.strip() for text in file.sample if not text.startswith(_COMMENT_MARKS)]
    title = list(takewhile(lambda text: not text.startswith(">"), lines))
    lines = lines[len(title) :]
    residues = [text for text in lines if not text.startswith(">")]
    if not residues or len(title) > TITLE_ROWS:
        return False
    if _PIR.match(lines[0]):
        return True
    blocks = residues[0].split()
    if any(len(x) < BLOCK for x in blocks[:-1]) or not all(map(_RESIDUES.fullmatch, blocks)):
        return False
    if _NO_PROSE.fullmatch(blocks[0]):
        return True
    if lines[0].startswith("> ") or (residues[0].istitle() and len(residues[0]) > 1):
        return False  # it may be a reply
    is_more_than_a_word = len("".join(residues)) >= BLOCK // 2
    return not title or (is_more_than_a_word and all(map(_RESIDUES.fullmatch, residues)))


def fasta_records(file: File) -> Iterator[Record]:
    """Yield each protein's `id`, its residues in upper case as `tokens`, and any `labels`."""
    sample, entries = peek(read_entries(file), SAMPLE_ENTRIES)
    is_labelled = _have_labels(sample)
    for entry in entries:
        id_, lines = entry.id, entry.lines
        if not lines:
            raise entry.place.error(f"{id_!r} has no residues")
        if not is_labelled:
            yield Record(entry.place, {"id": id_, "tokens": _residues(file, lines)})
        elif len(lines) == 2:
            residues, labels = _residues(file, lines[:1]), list(lines[1].text)
            yield Record(entry.place, {"id": id_, "tokens": residues, "labels": labels})
        else:
            cause = "must have one line of residues and one of labels, as the others do"
            raise entry.place.error(f"{id_!r} {cause}")


def read_entries(file: File) -> Iterator[Entry]:
    """Yield each header with its lines, and pass over a title above the first."""
    entry, is_pir = None, False
    lines = (Line(number, text.strip()) for number, text in file.lines())
    title: list[Line] = []
    for number, text in lines:
        if text.startswith(">"):
            if entry:
                yield entry
            entry = Entry(file.place(number), _PIR.sub(">", text)[1:], [])
            if is_pir := bool(_PIR.match(text)):
                next(lines, None)
        elif not text or text.startswith(_COMMENT_MARKS):
            continue
        elif entry:
            letters = "".join(text.split())
            entry.lines.append(Line(number, letters.removesuffix("*") if is_pir else letters))
        else:
            title.append(Line(number, text))
            if len(title) > TITLE_ROWS or _may_be_residues(text):
                break
    if entry:
        yield entry
    elif title:
        raise file.place(title[0].number).error("FASTA begins with a header, such as >P69905")


def _may_be_residues(text: str) -> bool:
    """Tell a protein that has lost its header from a title, which may be passed over."""
    *blocks, last = text.split()
    if blocks:
        return all(map(_NO_PROSE.fullmatch, blocks))
    return bool(_NO_PROSE.fullmatch(last)) or (last.isalpha() and last.isupper())


def _have_labels(entries: Sequence[Entry]) -> bool:
    """Tell whether each second line holds labels. Wrapping gives all first lines one width."""
    twos = [[line.text for line in entry.lines] for entry in entries if len(entry.lines) == 2]
    pairs = [(first, second) for first, second in twos if len(first) == len(second)]
    if not pairs or 2 * len(pairs) < len(entries):
        return False
    if len({len(first) for first, _ in pairs}) > 1:
        return True
    firsts, seconds = ("".join(texts) for texts in zip(*pairs, strict=True))
    return bool(_LABELS.fullmatch(seconds)) and not _LABELS.fullmatch(firsts)


def _residues(file: File, lines: Sequence[Line]) -> list[str]:
    for number, text in lines:
        if wrong := _RESIDUES.sub("", text):
            advice = "if this is text, give --input-format text"
            raise file.place(number).error(f"{wrong[0]!r} is not a residue; {advice}")
    return list("".join(line.text for line in lines).upper())

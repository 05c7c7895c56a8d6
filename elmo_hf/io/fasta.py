"""FASTA gives each protein a header that begins with >, and then lines of residues."""

import re
from collections.abc import Iterator

from .files import File
from .records import Record

SUFFIXES = {".fasta", ".fa", ".faa", ".fas"}
BLOCK = 10  # residues between two spaces, as databases print them
_RESIDUES = re.compile(r"[A-Za-z*.-]+")  # with the stop and the gaps of an alignment
_UNIPROT = re.compile(r"(?:sp|tr)\|([^|]+)\|.*")
_PIR = re.compile(r">(?:P1|F1|D[LC]|R[LC]|N[13]|XX);")  # then a line of description follows


def is_fasta(file: File) -> bool:
    """Recognise FASTA by its name, or by residues under a header. Quoted mail has > too."""
    if SUFFIXES & file.suffixes:
        return True
    lines = [text.strip() for text in file.sample if not text.startswith((";", "#"))]
    if not lines or not lines[0].startswith(">"):
        return False
    residues = [text for text in lines if not text.startswith(">")]
    if _PIR.match(lines[0]) or not residues:
        return bool(residues)
    blocks = residues[0].split()
    in_blocks = all(len(block) >= BLOCK for block in blocks[:-1])
    may_be_a_reply = lines[0].startswith("> ") or (residues[0].istitle() and len(residues[0]) > 1)
    is_plain = residues[0].isupper() and len(blocks[0]) >= BLOCK
    return in_blocks and (is_plain or not may_be_a_reply) and all(map(_RESIDUES.fullmatch, blocks))


def fasta_records(file: File) -> Iterator[Record]:
    """Yield each protein's `id`, and its residues in upper case as `tokens`."""
    for number, header, residues in _entries(file):
        place, words = file.place(number), header.split()
        if not words:
            raise place.error("a header without an id")
        accession = _UNIPROT.fullmatch(words[0])
        id_ = accession[1] if accession else words[0]
        if not residues:
            raise place.error(f"{id_!r} has no residues")
        yield Record(place, {"id": id_, "tokens": list("".join(residues).upper())})


def _entries(file: File) -> Iterator[tuple[int, str, list[str]]]:
    entry = None
    lines = ((number, text.strip()) for number, text in file.lines())
    for number, text in lines:
        if text.startswith(">"):
            if entry:
                yield entry
            entry = number, _PIR.sub(">", text)[1:], list[str]()
            if _PIR.match(text):
                next(lines, None)
        elif text and not text.startswith((";", "#")):
            if not entry:
                raise file.place(number).error("FASTA begins with a header, such as >P69905")
            residues = "".join(text.split())
            if wrong := _RESIDUES.sub("", residues):
                advice = "if this is text, give --input-format text"
                raise file.place(number).error(f"{wrong[0]!r} is not a residue; {advice}")
            is_pir_end = residues.endswith("*") and _PIR.match(file.data_sample[0])
            entry[2].append(residues[:-1] if is_pir_end else residues)
    if entry:
        yield entry

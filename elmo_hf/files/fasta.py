"""Proteins in FASTA: a header that begins with >, then the residues on any number of lines."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from .text import LineError

SUFFIXES = {".fasta", ".fa", ".faa", ".fas"}
_RESIDUES = re.compile(r"[A-Za-z*.-]+")  # with the stop and the gaps of an alignment
_UNIPROT = re.compile(r"(?:sp|tr)\|([^|]+)\|.*")


def is_fasta(path: str | Path, start: list[str]) -> bool:
    """By its name, or by its first lines. Quoted mail begins with > too, but has spaces."""
    lines = [line.strip() for line in start if line.strip() and not line.startswith(";")]
    residues = [line for line in lines if not line.startswith(">")]
    looks_so = bool(residues) and lines[0].startswith(">") and _RESIDUES.fullmatch(residues[0])
    return bool(looks_so or SUFFIXES & {suffix.lower() for suffix in Path(path).suffixes})


def read_fasta(lines: Iterable[str], key: Callable[[str], str]) -> Iterator[tuple[int, str, str]]:
    """Each header's line number, `key` of its id, and its residues in upper case."""
    seen: dict[str, int] = {}
    for number, header, residues in _entries(lines):
        if not (words := header.split()):
            raise LineError(number, "a header without an id")
        id_ = key(found[1] if (found := _UNIPROT.fullmatch(words[0])) else words[0])
        if seen.setdefault(id_, number) != number:
            raise LineError(number, f"the id {id_!r} is repeated: line {seen[id_]} has it too")
        if not residues:
            raise LineError(number, f"{id_!r} has no residues")
        yield number, id_, "".join(residues).upper()


def _entries(lines: Iterable[str]) -> Iterator[tuple[int, str, list[str]]]:
    entry = None
    for number, line in enumerate(map(str.strip, lines), start=1):
        if line.startswith(">"):
            if entry:
                yield entry
            entry = number, line[1:], list[str]()
        elif line and not line.startswith(";"):  # a comment
            if not entry:
                raise LineError(number, "FASTA begins with a header, such as >P69905")
            if wrong := _RESIDUES.sub("", residues := "".join(line.split())):
                advice = "if this is text, give --input-format text"
                raise LineError(number, f"{wrong[0]!r} is not a residue; {advice}")
            entry[2].append(residues)
    if entry:
        yield entry

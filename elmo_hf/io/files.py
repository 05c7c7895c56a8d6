"""A file that is about to be read: its name, its first lines, and what to look for in it."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from elmo_hf_settings.reading import ReadOptions

from .records import SAMPLE, Place
from .text import read_lines, source_name

SAMPLE_CHARACTERS = 1_000_000


class Wanted(NamedTuple):
    """What a job reads."""

    formats: Sequence[str]
    names: Collection[str] = ()  # the usual ones of its columns, in lower case


class Line(NamedTuple):
    number: int
    text: str  # without its ending


class File:
    """Its lines can be gone through once, so that it may be a pipe."""

    def __init__(self, path: str | Path, wanted: Wanted, reading: ReadOptions) -> None:
        self.path, self.name = Path(path), source_name(path)
        self.wanted, self.reading = wanted, reading
        self.suffixes = {suffix.lower() for suffix in self.path.suffixes}
        self._remaining = read_lines(path, reading.encoding, endings=True)

    @cached_property
    def sample(self) -> list[str]:
        """The first lines that are not blank."""
        return [text for line in self._start if (text := _stripped(line)).strip()]

    @cached_property
    def data_sample(self) -> list[str]:
        """Those that are not comments either, unless all are."""
        return [text for text in self.sample if not text.startswith("#")] or self.sample

    @property
    def other_formats(self) -> str:
        """The end of an error that may mean that the file was taken for what it is not."""
        if self.reading.input_format:
            return ""
        return (
            f"; if it is in another format, give --input-format: {', '.join(self.wanted.formats)}"
        )

    def whole_lines(self) -> Iterator[str]:
        """With their endings."""
        return chain(self._start, self._remaining)

    def lines(self) -> Iterator[Line]:
        return (Line(n, _stripped(line)) for n, line in enumerate(self.whole_lines(), start=1))

    def place(self, number: int, unit: str = "line") -> Place:
        return Place(self.name, number, unit)

    @cached_property
    def _start(self) -> list[str]:
        lines, size = [], 0
        for line in self._remaining:
            lines.append(line)
            size += len(line)
            if len(lines) == SAMPLE or size > SAMPLE_CHARACTERS:
                break
        return lines


def files_in(folder: Path) -> list[Path]:
    """At any depth, in the order of their names. Hidden ones are passed over."""
    found = (path for path in folder.rglob("*") if path.is_file())
    return sorted(x for x in found if not any(y[0] == "." for y in x.relative_to(folder).parts))


def _stripped(line: str) -> str:
    return line.removeprefix("\ufeff").rstrip("\r\n")

"""A `File` offers its first lines to the formats' tests, and then all its lines to a reader."""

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
    """A job says here which formats it takes, and which headings it knows."""

    formats: Sequence[str]
    names: Collection[str] = ()  # in lower case


class Line(NamedTuple):
    number: int
    text: str  # without its ending


class File:
    """The lines of a file can be gone through only once, so that it may be a pipe."""

    def __init__(
        self, path: str | Path, wanted: Wanted, reading: ReadOptions, partner: Path | None = None
    ) -> None:
        """A `partner` is a file of labels that the user has given with this file of texts."""
        self.path, self.name, self.partner = Path(path), source_name(path), partner
        self.wanted, self.reading = wanted, reading
        self.suffixes = {suffix.lower() for suffix in self.path.suffixes}
        self._remaining = read_lines(path, reading.encoding, endings=True)

    @cached_property
    def sample(self) -> list[str]:
        """List the first lines that are not blank."""
        return [text for line in self._start if (text := _stripped(line)).strip()]

    @cached_property
    def data_sample(self) -> list[str]:
        """List the lines of the sample that are not comments, unless all are."""
        return [text for text in self.sample if not text.startswith("#")] or self.sample

    @property
    def other_formats(self) -> str:
        """Give the advice for an error that may mean that the file is in another format."""
        if self.reading.input_format:
            return ""
        return (
            f"; if it is in another format, give --input-format: {', '.join(self.wanted.formats)}"
        )

    def whole_lines(self) -> Iterator[str]:
        """Yield the lines with their endings."""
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
    """List the files at any depth in the order of their names, except hidden ones."""

    def is_hidden(path: Path) -> bool:
        return any(name.startswith(".") for name in path.relative_to(folder).parts)

    return sorted(path for path in folder.rglob("*") if path.is_file() and not is_hidden(path))


def _stripped(line: str) -> str:
    return line.removeprefix("\ufeff").rstrip("\r\n")

"""A container is read into records, each of which knows its place in its source."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple, TypeVar

SAMPLE = 1000  # lines or records, on which the formats are tested

Item = TypeVar("Item")


class Place(NamedTuple):
    source: str  # a file's name, or what stands for one
    number: int  # from 1
    unit: str = "line"

    def __str__(self) -> str:
        return f"{self.source}, {self.unit} {self.number}"

    def error(self, cause: str) -> ValueError:
        return ValueError(f"{self}: {cause}")


class Record(NamedTuple):
    """A record holds a row's values by column. Columns without a heading are "1", "2" and so on."""

    place: Place
    values: dict[str, object]


class Notes:
    """Readers note here what they chose, mended or left out, for the summary."""

    def __init__(self) -> None:
        self.choices: list[str] = []
        self._remarks: list[str] = []
        self._counts = Counter[str]()

    def choose(self, columns: str) -> None:
        if columns not in self.choices:
            self.choices.append(columns)

    def remark(self, remark: str) -> None:
        if remark not in self._remarks:
            self._remarks.append(remark)

    def count(self, what: str, number: int = 1) -> None:
        self._counts[what] += number

    def remarks(self) -> list[str]:
        counts = [f"{what}: {number:,}" for what, number in self._counts.items() if number]
        return self._remarks + counts


def peek(items: Iterable[Item], count: int | None = SAMPLE) -> tuple[list[Item], Iterator[Item]]:
    """Return the first `count` items, and an iterator over all of them from the start."""
    remaining = iter(items)
    first = list(islice(remaining, count))
    return first, chain(first, remaining)

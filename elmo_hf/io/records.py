"""What every format is read into, and the options that say how to read it."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple, TypeVar

SAMPLE = 1000  # lines or records, from which a format and its columns are told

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
    """A row with its columns by name. Those of a table without a heading are "1", "2" and so on."""

    place: Place
    values: dict[str, object]


def peek(items: Iterable[Item], count: int = SAMPLE) -> tuple[list[Item], Iterator[Item]]:
    """The first few, and all of them again."""
    remaining = iter(items)
    first = list(islice(remaining, count))
    return first, chain(first, remaining)

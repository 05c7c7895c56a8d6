"""Formats with a word a row mark where a mention opens and closes, as in `(3`, `3)` and `(3)`."""

import re
from collections import defaultdict
from typing import NamedTuple

from elmo_hf.io.records import Place

from .clusters import Clusters, Span

_NAME = r"[^()|]*\d[^()|]*"  # GUM's are such as person-1-Ada_Lovelace
_EDGE = re.compile(rf"\|?(?:\((?P<opened>{_NAME})(?P<at_once>\))?|(?P<closed>{_NAME})\))")


class Edge(NamedTuple):
    name: str
    opens: bool
    closes: bool


def edges_in(cell: str) -> list[Edge] | None:
    """Read the edges of mentions in a cell. Return None if it holds something else."""
    if cell in ("-", "_"):
        return []
    found = list(_EDGE.finditer(cell))
    if sum(len(edge[0]) for edge in found) < len(cell):
        return None
    return [
        Edge(x["opened"] or x["closed"], bool(x["opened"]), bool(x["closed"] or x["at_once"]))
        for x in found
    ]


class Mentions:
    """This class collects one document's mentions from their edges."""

    def __init__(self) -> None:
        self.spans: dict[str, list[Span]] = defaultdict(list)
        self._starts: dict[str, list[int]] = defaultdict(list)

    def add(self, edge: Edge, first: int, last: int, place: Place) -> None:
        """A mention that opens here starts at word `first`, and one that closes ends at `last`."""
        if edge.opens:
            self._starts[edge.name].append(first)
        if edge.closes:
            if not self._starts[edge.name]:
                raise place.error(f"a mention of cluster {edge.name} ends that never began")
            self.spans[edge.name].append((self._starts[edge.name].pop(), last))

    def clusters(self, place: Place) -> Clusters:
        unclosed = [name for name, starts in self._starts.items() if starts]
        if unclosed:
            raise place.error(f"in this document, a mention of {unclosed[0]} never ends")
        return list(self.spans.values())

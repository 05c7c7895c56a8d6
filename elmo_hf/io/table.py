"""A table gives records, whose columns are chosen by an option or by their headings."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from elmo_hf_settings.reading import ReadOptions

from .records import SAMPLE, Record, peek

IDS = ["id", "idx", "uid", "guid", "_id", "doc_id", "pairid"]  # a result carries the first of these
SHOWN_COLUMNS = 30
_ID_HEADING = re.compile(r"unnamed: \d+|index|__index_level_\d+__|.*[_ ]id|q?id\d*")


class Table:
    """A table is a stream of records from one file, or from rows in Python.

    Its values are `is_typed` if they come from JSON, Parquet or Python, and else they are cells.
    """

    def __init__(
        self,
        records: Iterable[Record],
        reading: ReadOptions,
        is_typed: bool = True,
        sample_size: int | None = SAMPLE,
    ) -> None:
        self.reading, self.is_typed = reading, is_typed
        self.sample, self._records = peek(records, sample_size)
        self.keys = list(dict.fromkeys(key for record in self.sample for key in record.values))
        self._values: dict[str, list[object]] = {}
        self._by_name = {_as_a_name(key): key for key in reversed(self.keys)}

    def __iter__(self) -> Iterator[Record]:
        return self._records

    def replace(self, records: Iterable[Record]) -> "Table":
        """Make a table like this one that has other records, all of which are in its sample."""
        return Table(records, self.reading, self.is_typed, sample_size=None)

    @property
    def has_heading(self) -> bool:
        return not all(key.isdigit() for key in self.others([]))

    def has(self, *keys: str) -> bool:
        return all(key in self.keys for key in keys)

    def named(self, name: str, flag: str) -> str:
        """Find the column that an option names: by its heading in any case, or by its number."""
        numbered = {str(number): key for number, key in enumerate(self.keys, start=1)}
        key = name if name in self.keys else (numbered | self._by_name).get(_as_a_name(name))
        if key is None:
            raise self.unclear(f"no column {name!r}", flag)
        return key

    def usual(self, names: Iterable[str]) -> list[str]:
        """List the columns that have one of these headings, in the order of `names`."""
        return [self._by_name[name] for name in map(_as_a_name, names) if name in self._by_name]

    def choose(self, ranks: Sequence[Sequence[str]], what: str, flag: str) -> str | None:
        """Find the column with a heading of the best rank. Two of one rank are an error."""
        for names in ranks:
            keys = [key for key in self.usual(names) if self.values(key)]
            if len(keys) > 1:
                raise self.unclear(f"both {keys[0]!r} and {keys[1]!r} may be {what}", flag)
            if keys:
                return keys[0]
        return None

    def others(self, taken: Collection[str]) -> list[str]:
        """List the columns that are not taken, and are not headed as ids."""
        return [key for key in self.keys if key not in taken and not _is_an_id(key.lower())]

    def values(self, key: str) -> list[object]:
        """List a column's values in the sample, without the empty ones."""
        if key not in self._values:
            found = (record.values.get(key) for record in self.sample)
            self._values[key] = [value for value in found if value is not None and value != ""]
        return self._values[key]

    def unclear(self, cause: str, flag: str) -> ValueError:
        """Make an error that shows the columns, and names the flag that chooses one."""
        keys = self.keys[:SHOWN_COLUMNS]
        examples = "".join(f"\n  {key}: {self._examples(key)}" for key in keys)
        return self.sample[0].place.error(
            f"{cause}; the columns are {', '.join(keys)}: choose with {flag}{examples}"
        )

    def _examples(self, key: str) -> str:
        return ", ".join(f"{value!r:.50}" for value in self.values(key)[:2])


def _as_a_name(heading: str) -> str:
    return heading.lower().replace(" ", "_")


def _is_an_id(heading: str) -> bool:
    return heading in IDS or _ID_HEADING.fullmatch(heading) is not None

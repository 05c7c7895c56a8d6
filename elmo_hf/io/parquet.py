"""Parquet is read a few rows at a time by pyarrow, which is in the `parquet` extra."""

import json
from collections.abc import Iterator
from itertools import chain

import pyarrow
from pyarrow.parquet import ParquetFile

from .files import File
from .objects import with_label_names
from .records import SAMPLE, Record


def parquet_records(file: File) -> Iterator[Record]:
    try:
        with ParquetFile(file.path) as table:
            names = _label_names(table.schema_arrow.metadata or {})
            rows = chain.from_iterable(batch.to_pylist() for batch in table.iter_batches(SAMPLE))
            for number, row in enumerate(rows, start=1):
                yield Record(file.place(number, "row"), with_label_names(row, names))
    except pyarrow.ArrowException as error:
        raise ValueError(f"{file.name} is damaged or cut short ({error})") from None


def _label_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """Read the names of the `ClassLabel` columns, which `datasets` keeps in the file."""
    features = json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features", {})
    kinds = {key: x.get("feature", x) for key, x in features.items() if isinstance(x, dict)}
    return {key: x["names"] for key, x in kinds.items() if x.get("_type") == "ClassLabel"}

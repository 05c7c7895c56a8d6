"""These functions read rows from lists, tables and their columns, and `datasets.Dataset`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from .records import Place


def rows_of(source: object, name: str) -> Iterator[tuple[Place, object]]:
    """A table's rows are dictionaries, and a cell that pandas counts as missing is None."""
    rows = _rows(source)
    if isinstance(rows, Mapping) or not isinstance(rows, Iterable):
        advice = "; of several splits, choose one" if isinstance(rows, Mapping) else ""
        raise TypeError(
            f"{name} must be a list, a DataFrame or a Dataset, not a {type(rows).__name__}{advice}"
        )
    features = getattr(source, "features", None)
    kinds = features.items() if isinstance(features, Mapping) else []
    names = {key: getattr(getattr(x, "feature", x), "names", None) for key, x in kinds}
    for number, row in enumerate(rows, start=1):
        row = with_label_names(row, names) if isinstance(row, Mapping) else row
        yield Place(name, number, "row"), row


def with_label_names(
    row: Mapping[str, object], names: Mapping[str, Sequence[str] | None]
) -> dict[str, object]:
    """A `ClassLabel`'s numbers become their names. Its -1, for "not labelled", becomes None."""

    def named(value: object, table: Sequence[str]) -> object:
        if isinstance(value, list):
            return [table[x] if x in range(len(table)) else x for x in value]
        return table[value] if isinstance(value, int) and value in range(len(table)) else None

    values = {str(key): plain(value) for key, value in row.items()}
    return values | {key: named(values[key], x) for key, x in names.items() if x and key in values}


def plain(value: object) -> object:
    """Turn NumPy's and torch's values into Python's own, and tuples into lists, at any depth."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, tuple | list) else value


def _rows(source: object) -> object:
    """Get the rows of any library's table without importing it. Iterating would give columns."""
    if hasattr(source, "notna") and hasattr(source, "astype"):  # pandas
        cells = source.astype(object).where(source.notna(), None)
        if cells.ndim == 1:
            return cells.fillna("")
        rows = cells.itertuples(index=False, name=None)
        return (dict(zip(cells.columns, row, strict=True)) for row in rows)
    if hasattr(source, "iter_rows"):  # Polars
        return source.iter_rows(named=True)
    if hasattr(source, "to_pylist"):  # Arrow
        return source.to_pylist()
    if hasattr(source, "with_format") and not isinstance(source, Mapping):  # `datasets`
        return source.with_format(None)
    return source

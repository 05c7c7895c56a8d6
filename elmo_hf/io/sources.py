"""Every job reads a source: a file, several files, a folder, or rows that are held in Python."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from elmo_hf_settings.reading import ReadOptions

from .atomic import is_being_replaced
from .files import File, Wanted, files_in
from .objects import plain, rows_of
from .records import Record
from .text import source_name

Source = str | os.PathLike[str] | Iterable[object]
FromRow = Callable[[object], Mapping[str, object] | None]  # names the items of a tuple


def paths_of(source: Source, texts_possible: bool = True) -> list[str | Path] | None:
    """List the files and folders that a source names. Return None if it holds its rows itself.

    Where a string in a list could be a text, it is never taken for a name: only a `Path` is.
    """
    if isinstance(source, str | os.PathLike):
        return [os.fspath(source)]
    if isinstance(source, list | tuple) and source:
        if all(isinstance(x, os.PathLike) for x in source):
            return [Path(x) for x in source]
        are_names = all(isinstance(x, str | os.PathLike) for x in source)
        if are_names and not texts_possible and any(map(os.path.exists, source)):
            return [Path(x) for x in source]
    return None


def are_several(paths: Sequence[str | Path]) -> bool:
    """Tell whether a result has to say which file it is from."""
    return len(paths) > 1 or any(Path(path).is_dir() for path in paths)


def name_of(source: Source, otherwise: str) -> str:
    paths = paths_of(source, texts_possible=False)
    if paths and len(paths) > 3:
        return f"{source_name(paths[0])} and {len(paths) - 1:,} more files"
    return " and ".join(map(source_name, paths)) if paths else otherwise


def open_files(paths: Sequence[str | Path], wanted: Wanted, reading: ReadOptions) -> Iterator[File]:
    """Open the files of texts. A wrong name is refused before any file is read."""
    files = [file for path in paths for file in files_at(Path(path))]
    texts = [file.with_suffix(".txt") if is_of_brat(file) else file for file in files]
    seen = set()
    for path in texts:
        if not (path in seen and is_of_brat(path)):
            yield File(path, wanted, reading)
        seen.add(path)


def files_at(path: Path) -> list[Path]:
    """List a file itself, or those in a folder except a result that is being written there."""
    if str(path) == "-" or not stat.S_ISDIR(path.stat().st_mode):
        return [path]
    inside = files_in(path)
    if not inside:
        raise ValueError(f"{path} holds no files")
    if any(file.suffix == ".ann" for file in inside):  # brat's own settings lie beside them
        inside = [file for file in inside if file.suffix in (".ann", ".txt")]
    return [file for file in inside if not is_being_replaced(file)]


def is_of_brat(file: Path) -> bool:
    """Tell whether a file is one of brat's pair of a text and its annotations."""
    pair = (".ann", ".txt")
    return file.suffix in pair and all(file.with_suffix(suffix).is_file() for suffix in pair)


def object_records(source: object, name: str, from_row: FromRow, expected: str) -> Iterator[Record]:
    for place, row in rows_of(source, name):
        values = row if isinstance(row, Mapping) else from_row(plain(row))
        if values is None:
            raise place.error(f"neither {expected} nor a dictionary: {row!r:.60}")
        yield Record(place, dict(values))

"""The one way in for every job: a file, several, a folder, or rows that are held in Python."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from elmo_hf_settings.reading import ReadOptions

from .files import File, Wanted, files_in
from .formats import FORMATS, format_of
from .objects import plain, rows_of
from .records import Record
from .text import source_name

Source = str | os.PathLike[str] | Iterable[object]
FromRow = Callable[[object], Mapping[str, object] | None]  # a row that is no dictionary, as one


def paths_of(source: Source, texts_possible: bool = True) -> list[str | Path] | None:
    """The files and folders that a source names, or None if it holds its rows itself.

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
    """Whether a result has to say which file it is from."""
    return len(paths) > 1 or any(Path(path).is_dir() for path in paths)


def name_of(source: Source, otherwise: str) -> str:
    paths = paths_of(source, texts_possible=False)
    return " and ".join(map(source_name, paths)) if paths else otherwise


def open_files(paths: Sequence[str | Path], wanted: Wanted, reading: ReadOptions) -> Iterator[File]:
    """A folder stands for the files in it. A wrong name is refused before any is read."""
    files = [file for path in paths for file in _files_at(Path(path))]
    suffix, pairs_seen = ".ann" if "brat" in wanted.formats else ".txt", set()
    for file in files:
        if not _is_of_brat(file):
            yield File(file, wanted, reading)
        elif file.with_suffix(suffix) not in pairs_seen:
            pairs_seen.add(file.with_suffix(suffix))
            yield File(file.with_suffix(suffix), wanted, reading)


def _files_at(path: Path) -> list[Path]:
    if str(path) == "-":
        return [path]
    if not stat.S_ISDIR(path.stat().st_mode):
        return [path]
    inside = files_in(path)
    if not inside:
        raise ValueError(f"{path} holds no files")
    if any(file.suffix == ".ann" for file in inside):  # brat's own settings lie beside them
        return [file for file in inside if file.suffix in (".ann", ".txt")]
    return inside


def _is_of_brat(file: Path) -> bool:
    """One of a text and its annotations, which stand for each other."""
    pair = (".ann", ".txt")
    return file.suffix in pair and all(file.with_suffix(suffix).is_file() for suffix in pair)


def file_records(file: File) -> Iterator[Record]:
    return FORMATS[format_of(file)].records(file)


def object_records(source: object, name: str, from_row: FromRow, expected: str) -> Iterator[Record]:
    for place, row in rows_of(source, name):
        values = row if isinstance(row, Mapping) else from_row(plain(row))
        if values is None:
            raise place.error(f"neither {expected} nor a dictionary: {row!r:.60}")
        yield Record(place, dict(values))

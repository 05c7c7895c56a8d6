"""A corpus on disk has more files than data. These functions choose those to read, each once."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from elmo_hf.io.records import Notes
from elmo_hf.io.sources import files_at, is_of_brat

from . import parallel_files

_DESCRIPTION = re.compile(r"(readme|license|licence|copying)(\.(md|txt|rst))?", re.IGNORECASE)
_ONTONOTES = re.compile(r"(?P<document>.+)\.(v\d+_)?(?P<kind>gold|auto)\w*_(?P<form>conll|skel)")
_TRAINING = {"train", "training"}
_HELD_OUT = {"dev", "development", "val", "valid", "validation", "test", "testa", "testb"}


def labelled_files(
    paths: Sequence[str | Path], input_format: str | None, notes: Notes
) -> list[tuple[Path, Path | None]]:
    """List the files to read, each with the file of labels that was given after it, if any."""
    given = [Path(path) for path in paths]
    if input_format == "parallel" and len(given) == 2:
        texts, labels = given
        if texts.is_file() and not parallel_files.is_one_of_a_pair(texts):
            return [(texts, labels)]
    files = []
    for path in given:
        files += _data_in(path, notes) if path.is_dir() else files_at(path)
    if input_format in (None, "parallel", "brat"):
        files = _with_pairs_once(files)
    return [(file, None) for file in _without_twins(files, notes)]


def require_one_split(folder: Path, files: Sequence[Path]) -> None:
    """Refuse a folder of several splits, since reading it all would train on the test data."""
    training = {pattern: file for file in files for pattern in _patterns(folder, file, _TRAINING)}
    for file in files:
        for pattern in _patterns(folder, file, _HELD_OUT):
            if pattern in training:
                raise ValueError(
                    f"{folder} holds several splits, such as {training[pattern]} and {file}: give "
                    "the files or the folder of one split"
                )


def _patterns(folder: Path, file: Path, splits: set[str]) -> Iterator[tuple[str, ...]]:
    """Yield a file's path up to each name with a split in it, less that split and any digits."""
    names = file.relative_to(folder).parts
    for depth, name in enumerate(names):
        words = re.findall("[a-z]+", name.lower())
        if splits & {*words}:
            yield *names[:depth], " ".join(word for word in words if word not in splits)


def _data_in(folder: Path, notes: Notes) -> list[Path]:
    files = files_at(folder)
    data = [file for file in files if parallel_files.is_one_of_a_pair(file)]
    data = data or [file for file in files if not _DESCRIPTION.fullmatch(file.name)]
    require_one_split(folder, data)
    if others := sorted({file.name for file in set(files) - set(data)}):
        notes.remark(f"files not read: {', '.join(others[:10])}{' and more' * (len(others) > 10)}")
    return data


def _with_pairs_once(files: list[Path]) -> list[Path]:
    """Let one file stand for a pair: brat's annotations, or the texts of two parallel files."""
    chosen = []
    for file in files:
        if is_of_brat(file):
            chosen.append(file.with_suffix(".ann"))
        else:
            chosen.append(parallel_files.texts_of(file) or file)
    return list(dict.fromkeys(chosen))


def _without_twins(files: list[Path], notes: Notes) -> list[Path]:
    """Keep one file of each OntoNotes document: the one with words, and then the gold one."""
    best: dict[Path, tuple[tuple[bool, bool], Path]] = {}
    for file in files:
        twin = _ONTONOTES.match(file.name)
        document = file.with_name(twin["document"]) if twin else file
        merit = (twin["form"] == "conll", twin["kind"] == "gold") if twin else (True, True)
        if document not in best or merit > best[document][0]:
            best[document] = merit, file
    notes.count("_skel and auto twins of other files, not read", len(files) - len(best))
    return [file for _, file in best.values()]

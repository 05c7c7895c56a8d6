"""A folder has a subfolder for each class, and in those a file for each text."""

from collections.abc import Iterator
from pathlib import Path

from elmo_hf.io.files import File, Wanted, files_in
from elmo_hf.io.prose import whole_text
from elmo_hf.io.records import Notes
from elmo_hf.tasks.reading import parallel_files
from elmo_hf.tasks.reading.folders import require_one_split
from elmo_hf_settings.reading import ReadOptions

from .texts import Columns, LabelledText

TABLES = {".csv", ".tsv", ".json", ".jsonl", ".parquet"}


def recognise(path: Path) -> bool:
    files = [file for folder in _subfolders(path) for file in files_in(folder)]
    hold_data = (TABLES & {*x.suffixes} or parallel_files.is_one_of_a_pair(x) for x in files)
    return bool(files) and not any(hold_data)


def read(path: Path, reading: ReadOptions, notes: Notes) -> Iterator[LabelledText]:
    require_one_split(path, _subfolders(path))
    notes.choose("text from each file, labels from the names of the folders")
    for folder in _subfolders(path):
        for inside in files_in(folder):
            if inside.parent != folder:
                raise ValueError(
                    f"{inside.parent} is a folder inside the class {folder.name!r}: give the "
                    "folder whose subfolders are the classes, with a file for each text"
                )
            file = File(inside, Wanted(["document"]), reading)
            text = whole_text(file).strip()
            yield LabelledText(file.place(1), (text,), folder.name, Columns(is_typed=True))


def _subfolders(path: Path) -> list[Path]:
    return sorted(x for x in path.glob("[!.]*") if x.is_dir()) if path.is_dir() else []

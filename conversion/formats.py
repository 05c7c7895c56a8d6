"""Find the checkpoint in a local folder, file or archive, and read it."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from . import allennlp, bilm_tf, bilm_tf_training, many_langs, tf_hub
from .archives import is_archive, unpack
from .bad_downloads import DamageError, describe_bad_download
from .checkpoint import Checkpoint, CheckpointFolder
from .download import verify


class Format(Protocol):
    """Each checkpoint format is a module with these two functions."""

    def recognise(self, source: CheckpointFolder) -> bool: ...

    def read(self, source: CheckpointFolder) -> Checkpoint: ...


# In a folder that holds several, the first wins.
FORMATS: list[Format] = [allennlp, many_langs, tf_hub, bilm_tf_training, bilm_tf]
MAX_NESTING = 3  # folders above the checkpoint

Name = str | Path | None


def read_local(
    source: Name, files: dict[str, Name], bilm_only: bool, scratch: Name, checksums: dict[str, str]
) -> Checkpoint:
    """Read a checkpoint that is on disk, after comparing its files with the checksums."""
    path = _existing_path(source, files)
    if path.is_dir() and not files.get("weights"):
        path = _lone_archive(path) or path
    with _unpacked(path, scratch) as root:
        verify([path, root], checksums)
        if root.is_file():
            files = _with_file(files, root)
            root = root.parent
        named = {kind: _find_file(root, name) for kind, name in files.items() if name is not None}
        if "weights" in named and not CheckpointFolder(root).matching("*.json"):
            root = named["weights"].parent
        format_, folder = _recognise(CheckpointFolder(root, **named, bilm_only=bilm_only))
        return format_.read(folder)


def _existing_path(source: Name, files: dict[str, Name]) -> Path:
    """Return the path that the user means. TensorFlow has several names for one checkpoint."""
    if source is None:
        source = files.get("weights")
    if source is None:
        raise ValueError("give a source, or name its files with --options and --weights")
    path = Path(source)
    if path.name == "variables" and (path.parent / tf_hub.INDEX).is_file():
        return path.parent
    prefix = re.sub(r"\.(meta|data-\d+-of-\d+)$", "", str(path))
    index = Path(f"{prefix}.index")
    if index.is_file():
        return index
    if not path.exists():
        raise FileNotFoundError(f"{path}: no such file, folder or name in `elmo-hf list`")
    return path


def _lone_archive(path: Path) -> Path | None:
    """Return the archive in a folder that holds exactly one archive and no checkpoint."""
    folder = CheckpointFolder(path)
    if _candidates(folder):
        return None
    archives = [file for file in folder.matching("*") if is_archive(file)]
    return archives[0] if len(archives) == 1 else None


@contextmanager
def _unpacked(path: Path, scratch: Name) -> Iterator[Path]:
    """Yield a temporary folder with an archive's contents, or any other path as it is."""
    if path.is_dir() or not is_archive(path):
        if path.is_file() and path.suffix != ".json" and (found := describe_bad_download(path)):
            raise DamageError(f"{path} is {found}")
        yield path
        return
    with tempfile.TemporaryDirectory(dir=scratch, prefix=".partial-") as folder:
        unpack(path, Path(folder))
        try:
            yield Path(folder)
        except (ValueError, FileNotFoundError) as error:  # name the archive, not its copy
            raise ValueError(str(error).replace(folder, str(path))) from error


def _with_file(files: dict[str, Name], file: Path) -> dict[str, Name]:
    """Take a file that was given as the source for the options or the weights."""
    if file.name in ("config.json", "checkpoint") or file.suffix in (".pb", ".pkl"):
        return files  # these are neither, and only point to their folder
    kind = "options" if file.suffix == ".json" else "weights"
    return {**files, kind: files.get(kind) or file}


def _find_file(folder: Path, name: str | Path) -> Path:
    for path in (Path(name), folder / name, Path(f"{name}.index"), folder / f"{name}.index"):
        if path.is_file():
            return path
    raise FileNotFoundError(f"{name}: no such file")


def _recognise(source: CheckpointFolder) -> tuple[Format, CheckpointFolder]:
    found = _candidates(source)
    if len(found) == 1:
        return found[0]
    if found:
        names = ", ".join(str(folder.path.relative_to(source.path)) for _, folder in found)
        raise ValueError(f"{source.path} holds several checkpoints ({names}): convert each alone")
    if source.matching("model.safetensors"):
        raise ValueError(f"{source.path} is a Transformers model already")
    raise ValueError(
        f"{source.path} holds no ELMo checkpoint: no *.hdf5, *.index, variables/, "
        "token_embedder.pkl or weights.th"
    )


def _candidates(source: CheckpointFolder) -> list[tuple[Format, CheckpointFolder]]:
    """Return the checkpoints that are nearest to the top of a folder, with their formats."""
    level = [source.path]
    for _ in range(MAX_NESTING + 1):
        found = []
        for path in level:
            folder = replace(source, path=path)
            if format_ := _format_of(folder):
                found.append((format_, folder))
        if found:
            return found
        level = [x for path in level for x in sorted(path.glob("[!._]*")) if x.is_dir()]
    return []


def _format_of(folder: CheckpointFolder) -> Format | None:
    return next((format_ for format_ in FORMATS if format_.recognise(folder)), None)

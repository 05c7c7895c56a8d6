"""Embedding files, written as a stream. In each, a sentence's key is its line number from 0."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from .embedder import Embedding

SAFETENSORS_HEADER_BYTES = 100_000_000  # its readers refuse more


def write_hdf5(path: Path, embeddings: Iterable[Embedding]) -> None:
    from ..files.hdf5 import write_datasets  # only now, when the model's buffers have made room

    datasets = (
        (str(line), embedding.vectors, {"words": json.dumps(embedding.words, ensure_ascii=False)})
        for line, embedding in enumerate(embeddings)
    )
    write_datasets(path, datasets)


def write_safetensors(path: Path, embeddings: Iterable[Embedding]) -> None:
    # The library wants every tensor at once, and the header comes first: so the data waits on disk.
    with path.open("wb") as file, tempfile.TemporaryFile(dir=path.parent) as data:
        file.write(bytes(8) + b'{"__metadata__":{"format":"np"}')
        for line, embedding in enumerate(embeddings):
            offsets = [data.tell(), data.tell() + data.write(embedding.vectors.tobytes())]
            entry = {"dtype": "F32", "shape": embedding.vectors.shape, "data_offsets": offsets}
            file.write(f',"{line}":{json.dumps(entry, separators=(",", ":"))}'.encode())
            if file.tell() > SAFETENSORS_HEADER_BYTES:
                raise ValueError(
                    f"a .safetensors file has room for {line:,} of these lines: use .hdf5"
                )
        file.write(b"}".ljust(8 - file.tell() % 8))  # the data must be aligned
        header_size = file.tell() - 8
        data.seek(0)
        shutil.copyfileobj(data, file)
        file.seek(0)
        file.write(header_size.to_bytes(8, "little"))


def write_npz(path: Path, embeddings: Iterable[Embedding]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for line, embedding in enumerate(embeddings):
            with archive.open(f"{line}.npy", "w", force_zip64=True) as member:
                np.save(member, embedding.vectors)


def write_jsonl(path: Path, embeddings: Iterable[Embedding]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for line, embedding in enumerate(embeddings):
            row = {"line": line, "words": embedding.words, "vectors": embedding.vectors.tolist()}
            print(json.dumps(row, ensure_ascii=False), file=file)


WRITERS: dict[str, Callable[[Path, Iterable[Embedding]], None]] = {
    ".hdf5": write_hdf5,
    ".h5": write_hdf5,
    ".safetensors": write_safetensors,
    ".npz": write_npz,
    ".jsonl": write_jsonl,
}


def choose_writer(path: Path) -> Callable[[Path, Iterable[Embedding]], None]:
    if path.suffix.lower() not in WRITERS:
        raise ValueError(f"{path}: the extension must be one of {', '.join(WRITERS)}")
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder")
    return WRITERS[path.suffix.lower()]

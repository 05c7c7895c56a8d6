"""Write each kind of embedding file as a stream. A key is an id, or a number from 0."""

import json
import math
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from elmo_hf.io.text import to_json

from .embedder import Embedding

Key = int | str
Keyed = Iterable[tuple[Key, Embedding]]

SAFETENSORS_HEADER_BYTES = 100_000_000  # its readers refuse more
_HEADER_START = b'{"__metadata__":{"format":"np"}'


def write_hdf5(path: Path, embeddings: Keyed) -> None:
    from elmo_hf.io.hdf5 import write_datasets  # only now, when the model's buffers have made room

    write_datasets(path, ((str(k), x.vectors, {"words": to_json(x.words)}) for k, x in embeddings))


def write_safetensors(path: Path, embeddings: Keyed) -> None:
    # The library wants every tensor at once, and the header comes first: so the data waits on disk.
    with path.open("wb") as file, tempfile.TemporaryFile(dir=path.parent) as data:

        def shapes() -> Iterator[tuple[Key, tuple[int, ...]]]:
            for key, embedding in embeddings:
                data.write(embedding.vectors.tobytes())
                yield key, embedding.vectors.shape

        file.write(bytes(8) + _HEADER_START)
        file.writelines(_header_entries(shapes()))
        file.write(b"}".ljust(8 - file.tell() % 8))  # the data must be aligned
        header_size = file.tell() - 8
        data.seek(0)
        shutil.copyfileobj(data, file)
        file.seek(0)
        file.write(header_size.to_bytes(8, "little"))


def require_room_in_header(shapes: Iterable[tuple[Key, tuple[int, ...]]]) -> None:
    """Refuse more arrays than a safetensors header can list, before any of them is computed."""
    for _ in _header_entries(shapes):
        pass


def _header_entries(shapes: Iterable[tuple[Key, tuple[int, ...]]]) -> Iterator[bytes]:
    """Yield each array's entry in a safetensors header, and raise an error if that gets full."""
    size, end = 16 + len(_HEADER_START), 0
    for count, (key, shape) in enumerate(shapes):
        start, end = end, end + 4 * math.prod(shape)
        entry = {str(key): {"dtype": "F32", "shape": shape, "data_offsets": [start, end]}}
        text = b"," + json.dumps(entry, separators=(",", ":"))[1:-1].encode()  # without its braces
        size += len(text)
        if size > SAFETENSORS_HEADER_BYTES:
            raise ValueError(f"a .safetensors header has room for {count:,} of these: use .hdf5")
        yield text


def write_npz(path: Path, embeddings: Keyed) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for key, embedding in embeddings:
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.save(member, embedding.vectors)


def write_jsonl(path: Path, embeddings: Keyed) -> None:
    with path.open("w", encoding="utf-8") as file:
        for key, embedding in embeddings:
            row = {"line" if isinstance(key, int) else "id": key, "words": embedding.words}
            print(to_json({**row, "vectors": embedding.vectors.tolist()}), file=file)


WRITERS: dict[str, Callable[[Path, Keyed], None]] = {
    ".hdf5": write_hdf5,
    ".h5": write_hdf5,
    ".safetensors": write_safetensors,
    ".npz": write_npz,
    ".jsonl": write_jsonl,
}


def choose_writer(path: Path) -> Callable[[Path, Keyed], None]:
    if path.suffix.lower() not in WRITERS:
        raise ValueError(f"{path}: the extension must be one of {', '.join(WRITERS)}")
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder")
    return WRITERS[path.suffix.lower()]

"""Reading the tensors of an HDF5 file that may be damaged, or not HDF5 at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import torch

_IMPOSTORS = {
    b"<": "an HTML or XML page, not weights: the download failed",
    b"version https://git-lfs": "a Git LFS pointer, not weights: run `git lfs pull`",
    b"PK\x03\x04": "a zip archive: unpack it first",
    b"\x1f\x8b": "a gzip archive: unpack it first",
}


@contextmanager
def open_datasets(path: Path) -> Iterator[dict[str, h5py.Dataset]]:
    """Every dataset by its full name, not yet read. Damage met inside the block is named too."""
    with path.open("rb") as stream:
        start = stream.read(1024).removeprefix(b"\xef\xbb\xbf").lstrip()
    if not h5py.is_hdf5(path):
        guesses = (what for magic, what in _IMPOSTORS.items() if start.startswith(magic))
        raise ValueError(f"{path} is {next(guesses, 'not an HDF5 file' if start else 'empty')}")
    try:
        with h5py.File(path, "r") as file:
            names: list[str] = []
            file.visit(names.append)  # follows no link to another file
            items = {name: file[name] for name in names}
            yield {name: item for name, item in items.items() if isinstance(item, h5py.Dataset)}
    except (OSError, RuntimeError, KeyError) as error:
        cause = "cut short: download it again" if "truncated" in str(error) else "damaged"
        raise ValueError(f"{path} is {cause} ({error})") from error


def read_tensor(dataset: h5py.Dataset) -> torch.Tensor:
    where = f"{dataset.file.filename}: {dataset.name.lstrip('/')}"
    if dataset.is_virtual or dataset.external:
        raise ValueError(f"{where} is stored in another file, which is not allowed")
    if dataset.dtype.kind != "f":
        raise ValueError(f"{where} holds {dataset.dtype}, not floating-point numbers")
    if not dataset.id.get_storage_size():
        raise ValueError(f"{where} was never written")
    values = dataset[...].astype(np.float32, copy=False)
    if not np.isfinite(values).all():
        raise ValueError(f"{where} holds NaN or infinity")
    return torch.from_numpy(values)

"""Read the tensors of an HDF5 file that may be damaged, or not HDF5 at all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np
import torch

from .bad_downloads import DamageError, describe_bad_download
from .checkpoint import Tensors

MAX_COMPRESSION = 20  # of a large tensor; trained weights hardly compress at all


@contextmanager
def open_hdf5(path: Path) -> Iterator[Tensors]:
    if not h5py.is_hdf5(path):
        raise DamageError(f"{path} is {describe_bad_download(path) or 'not an HDF5 file'}")
    with _naming_damage(path):
        file = h5py.File(path, "r")
    with file:
        with _naming_damage(path):
            links: dict[str, object] = {}
            file.visititems_links(links.__setitem__)  # follows none of them
            items = {x: file[x] for x, link in links.items() if isinstance(link, h5py.HardLink)}
            datasets = {name: x for name, x in items.items() if isinstance(x, h5py.Dataset)}
            _require_apart(datasets.values())
            entries = {
                str(name): (x.shape or (), partial(_read, path, name, x))
                for name, x in datasets.items()
            }
        if other_links := links.keys() - items.keys():
            name = min(map(str, other_links))
            raise ValueError(f"{path}: {name} is a soft or external link, which is not allowed")
        yield Tensors(path, entries)


def _require_apart(datasets: Iterable[h5py.Dataset]) -> None:
    """HDF5 has no checksums, but a damaged address usually points into another tensor."""
    extents = {(x.id.get_offset(), x.id.get_storage_size()) for x in datasets}
    contiguous = sorted((start, size) for start, size in extents if start)
    for (start, size), (following, _) in pairwise(contiguous):
        if start + size > following:
            raise ValueError("two tensors overlap")


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, LookupError, ValueError, TypeError, SystemError) as error:
        cause = "cut short: download it again" if "truncated" in str(error) else "damaged"
        raise DamageError(f"{path} is {cause} ({error})") from error


def _read(path: Path, name: str, dataset: h5py.Dataset) -> torch.Tensor:
    with _naming_damage(path):
        problem = _problem(dataset)
        if problem is None:
            return torch.from_numpy(dataset[...].astype(np.float32, copy=False))
    raise ValueError(f"{path}: {name} {problem}")


def _problem(dataset: h5py.Dataset) -> str | None:
    """Say why a dataset must not be read, or return None if it is sound."""
    if dataset.is_virtual or dataset.external:
        return "is stored in another file, which is not allowed"
    # HDF5 describes a float bit by bit, and would convert from a description that is damaged.
    usual = dataset.dtype.newbyteorder("<")
    if usual.kind != "f" or dataset.id.get_type() != h5py.h5t.py_create(usual):
        return "does not hold ordinary floating-point numbers"
    stored = dataset.id.get_storage_size()
    if not stored or dataset.nbytes > 2**20 + MAX_COMPRESSION * stored:
        return "was never written, or only in part"
    return None

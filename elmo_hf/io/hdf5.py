"""HDF5 is written in steady memory here, and no error is lost."""

import errno
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import ArrayLike

CACHE_BYTES = 2**18
RESERVE_BYTES = 4 * CACHE_BYTES  # HDF5 can crash if it has no room to close the file


def write_datasets(
    path: Path, datasets: Iterable[tuple[str, ArrayLike, Mapping[str, str]]]
) -> None:
    """Write each entry, which is a name, an array and its attributes."""
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_libver_bounds(h5py.h5f.LIBVER_EARLIEST, h5py.h5f.LIBVER_LATEST)  # for old readers
    access.set_sieve_buf_size(0)  # or a small write waits, and its failure is ignored
    cache = access.get_mdc_config()  # left alone, it grows by kilobytes with each dataset
    cache.set_initial_size = True
    cache.min_size = cache.initial_size = cache.max_size = CACHE_BYTES
    access.set_mdc_config(cache)
    file = h5py.File(h5py.h5f.create(os.fsencode(path), fapl=access))
    try:
        for name, array, attributes in datasets:
            if shutil.disk_usage(path.parent).free < np.asarray(array).nbytes + RESERVE_BYTES:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            file.create_dataset(name, data=array).attrs.update(attributes)
    finally:
        try:
            file.close()
        except RuntimeError as error:
            raise OSError(f"could not write {path.name} ({error})") from error

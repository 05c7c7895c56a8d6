"""Read a PyTorch state dict from an untrusted file, and run no code from it."""

import pickle
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import torch
from torch import Tensor

from .archives import expansion_limit
from .bad_downloads import DamageError, describe_bad_download
from .checkpoint import Tensors


def open_pickle(path: Path) -> Tensors:
    if found := describe_bad_download(path):
        raise DamageError(f"{path} is {found}")
    try:
        with _open_verified(path) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the old formats that we are here to read
            content = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise ValueError(f"{path} is damaged, or holds code, which is never run") from error
    except Exception as error:  # the unpickler lets any kind escape from a damaged file
        raise DamageError(f"{path} is damaged or cut short ({error!r:.200})") from error
    if not isinstance(content, dict) or not all(isinstance(x, Tensor) for x in content.values()):
        raise ValueError(f"{path} is not a state dict of tensors")
    entries = {str(k): (tuple(x.shape), partial(_read, path, k, x)) for k, x in content.items()}
    return Tensors(path, entries)


@contextmanager
def _open_verified(path: Path) -> Iterator[IO[bytes]]:
    """Open a file for `torch.load`, after verifying it if it is a zip, as it is since PyTorch 1.6.

    torch checks neither a zip's checksums nor its sizes, and trusts fields that no checksum covers.
    So it is given a copy that has nothing but the names and the contents.
    """
    with path.open("rb") as file, tempfile.TemporaryFile() as clean:
        if file.read(4) != b"PK\x03\x04":
            file.seek(0)
            yield file
            return
        with zipfile.ZipFile(file) as archive, zipfile.ZipFile(clean, "w") as copy:
            if sum(member.file_size for member in archive.infolist()) > expansion_limit(path):
                raise ValueError("it expands past the limit for archives")
            for member in archive.infolist():
                copy.writestr(member.filename, archive.read(member))
        clean.seek(0)
        yield clean


def _read(path: Path, name: str, tensor: Tensor) -> Tensor:
    if not _is_plain(tensor):
        raise ValueError(f"{path}: {name} is not a plain tensor of floating-point numbers")
    return tensor.detach().clone(memory_format=torch.contiguous_format)


def _is_plain(tensor: Tensor) -> bool:
    if tensor.layout != torch.strided or not tensor.is_cpu or not tensor.is_floating_point():
        return False
    # It may be transposed. Other strides mean damage, and a stride of 0 could claim any size.
    axes_by_stride = sorted(range(tensor.ndim), key=tensor.stride, reverse=True)
    return tensor.permute(axes_by_stride).is_contiguous()

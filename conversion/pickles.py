"""A PyTorch state dict from an untrusted file. No code in it is run."""

import pickle
import warnings
import zipfile
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from .archives import expansion_limit
from .checkpoint import Tensors
from .impostors import describe_impostor


def open_pickle(path: Path) -> Tensors:
    if impostor := describe_impostor(path):
        raise ValueError(f"{path} is {impostor}")
    try:
        _check_zip(path)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the old formats that we are here to read
            content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise ValueError(f"{path} is damaged, or holds code, which is never run") from error
    except Exception as error:  # the unpickler lets any kind escape from a damaged file
        raise ValueError(f"{path} is damaged or cut short ({error!r:.200})") from error
    if not isinstance(content, dict) or not all(isinstance(x, Tensor) for x in content.values()):
        raise ValueError(f"{path} is not a state dict of tensors")
    entries = {str(k): (tuple(x.shape), partial(_read, path, k, x)) for k, x in content.items()}
    return Tensors(path, entries)


def _check_zip(path: Path) -> None:
    """Since PyTorch 1.6 the file is a zip, whose checksums and sizes torch does not check."""
    with path.open("rb") as file:
        if file.read(4) != b"PK\x03\x04":
            return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > expansion_limit(path):
            raise ValueError("it expands past the limit for archives")
        if name := archive.testzip():
            raise ValueError(f"{name} fails its checksum")


def _read(path: Path, name: str, tensor: Tensor) -> Tensor:
    plain = tensor.layout == torch.strided and tensor.is_cpu and tensor.is_floating_point()
    # Other strides are damage; or, if they are 0, a claim to any size at no cost.
    by_stride = sorted(range(tensor.ndim), key=tensor.stride, reverse=True) if plain else []
    if not plain or not tensor.permute(by_stride).is_contiguous():
        raise ValueError(f"{path}: {name} is not a plain tensor of floating-point numbers")
    return tensor.detach().clone(memory_format=torch.contiguous_format)

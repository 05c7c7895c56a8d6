"""These structures are those of `csrc/`. The kernels trust their shapes, which are checked here.

A structure holds only the address of a tensor, so whoever makes one must keep the tensor.
"""

from collections.abc import Sequence
from ctypes import POINTER, Structure, c_char_p, c_float, c_long, c_void_p

import numpy as np
import torch
from torch import Tensor


def _fields(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]


class Matrix(Structure):
    _fields_ = _fields(c_void_p, "data") + _fields(c_long, "rows columns stride")


class Linear(Structure):
    _fields_ = _fields(c_void_p, "weights bias steps sums")


class Lstm(Structure):
    _fields_ = (
        _fields(Linear, "input recurrent projection")
        + _fields(c_long, "size cell_size candidate forget")
        + _fields(c_float, "gain forget_bias cell_clip projection_clip")
    )


class Block(Structure):
    _fields_ = (
        _fields(Matrix, "gates")
        + _fields(c_char_p, "slots sizes parents")
        + _fields(c_long, "steps parented")
    )


class State(Structure):
    _fields_ = _fields(Matrix, "hidden cells scratch")


class Convolution(Structure):
    _fields_ = _fields(c_void_p, "weight bias") + _fields(c_long, "filters width")


class Speller(Structure):
    _fields_ = (
        _fields(Matrix, "vectors")
        + _fields(POINTER(Convolution), "convolutions")
        + _fields(POINTER(Linear), "highways")
        + _fields(c_long, "count depth reads_padding squashes")
        + _fields(c_float, "gain")
    )


class Lattice(Structure):
    _fields_ = (
        _fields(c_void_p, "emissions transitions forward backward offsets")
        + _fields(c_char_p, "lengths")
        + _fields(c_long, "batch words labels")
    )


def matrix(x: Tensor, *shape: int) -> Matrix:
    """Describe a matrix, or a batch of one matrix, where it lies."""
    *_, stride, step = x.stride()
    if not (_is_float32(x, shape) and (step == 1 or x.is_contiguous())):
        raise _misfit(x, shape)
    return Matrix(x.data_ptr(), *shape[-2:], stride)


def address(x: Tensor, *shape: int) -> int:
    """Return where a tensor without gaps begins."""
    if not (_is_float32(x, shape) and x.is_contiguous()):
        raise _misfit(x, shape)
    return x.data_ptr()


def longs(values: np.ndarray | Sequence[int]) -> bytes:
    return np.asarray(values, np.int64).tobytes()


def _is_float32(x: Tensor, shape: tuple[int, ...]) -> bool:
    return x.shape == shape and x.dtype is torch.float32 and x.is_cpu


def _misfit(x: Tensor, shape: tuple[int, ...]) -> RuntimeError:
    found = f"{x.dtype} {tuple(x.shape)} on {x.device}, with strides {x.stride()}"
    return RuntimeError(f"expected rows of float32 in shape {shape}, not {found}")

"""Call the C kernels in `csrc/`, for inference on x86.

Installing builds them on Linux with gcc. Without them, torch does the same work more slowly. They
do not check their arguments, so every shape and type is checked here.
"""

import ctypes
from ctypes import c_float, c_long, c_void_p
from functools import cache
from importlib.util import find_spec
from itertools import cycle

import torch
from torch import Tensor
from torch.nn import functional as F

from .kernels import Kernels, Product

BUILDS = ["avx2", "avx2_vnni", "avx512", "avx512_vnni"]


class Matrix(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("rows", c_long), ("columns", c_long), ("stride", c_long)]
    tensor: Tensor  # which keeps `data` alive


class Weight(ctypes.Structure):
    _fields_ = [("levels", c_void_p), ("steps", c_void_p), ("sums", c_void_p)]
    tensors: tuple[Tensor, ...]


class Build(Kernels):
    """A build is one library of the kernels, which was compiled for one set of instructions."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self.library = library

    def floats(self, weight: Tensor, bias: Tensor | None) -> Product:
        outputs, inputs = weight.shape
        matrix = _matrix(weight.detach().contiguous(), outputs, inputs)
        offsets = _vector(bias, outputs)
        backwards = cycle([True, False])  # the weights that were read last are still in the cache

        def product(x: Tensor, out: Tensor, add: bool = False) -> Tensor:
            rows, threads = x.shape[0], torch.get_num_threads()
            source, target = _matrix(_by_rows(x), rows, inputs), _matrix(out, rows, outputs)
            arguments = source, matrix, c_void_p(offsets.data), target, add, next(backwards)
            self.library.multiply_floats(*arguments, threads)
            return out

        return product

    def integers(self, levels: Tensor, steps: Tensor) -> Product:
        outputs, inputs = levels.shape
        panel = self.library.panel_outputs()
        # This is the layout of `Weight` in integers.c.
        levels = F.pad(levels, (0, -inputs % self.library.lanes(), 0, -outputs % panel))
        panels = levels.reshape(len(levels) // panel, panel, -1, 4).transpose(1, 2).contiguous()
        sums = torch.cat([rows.sum(1, dtype=torch.int32) for rows in levels.split(512)])
        parts = panels, F.pad(steps.float(), (0, -outputs % panel)), sums
        weight = Weight(*map(Tensor.data_ptr, parts), tensors=parts)

        def product(bias: Tensor | None, x: Tensor, out: Tensor, add: bool = False) -> Tensor:
            rows, offsets, threads = x.shape[0], _vector(bias, outputs), torch.get_num_threads()
            source, target = _matrix(_by_rows(x), rows, inputs), _matrix(out, rows, outputs)
            arguments = source, weight, c_void_p(offsets.data), target, add
            if not self.library.multiply_integers(*arguments, threads):
                raise MemoryError("no memory for an int8 product")
            return out

        return product

    def advance_cell(self, gates: Tensor, cell: Tensor, out: Tensor, limit: float | None) -> Tensor:
        rows, size = cell.shape
        state = _matrix(cell, rows, size), _matrix(out, rows, size)
        clip, threads = c_float(torch.inf if limit is None else limit), torch.get_num_threads()
        self.library.advance_cell(_matrix(gates, rows, 4 * size), *state, clip, threads)
        return out


@cache
def best_build() -> Build | None:
    """Return the fastest build that this CPU can run, or None if there is none."""
    vectors = torch.backends.cpu.get_cpu_capability().lower()
    vnni = open_build(f"{vectors}_vnni")
    return vnni if vnni and vnni.library.cpu_has_vnni() else open_build(vectors)


def open_build(name: str) -> Build | None:
    spec = find_spec(f"elmo_hf._kernels_{name}")  # at the top, where a checkout finds it too
    try:
        return None if spec is None else Build(ctypes.CDLL(spec.origin))
    except OSError:  # it shares torch's OpenMP, which some builds of torch lack
        return None


def _by_rows(x: Tensor) -> Tensor:
    return x if x.stride(-1) == 1 else x.contiguous()


def _matrix(x: Tensor, rows: int, columns: int) -> Matrix:
    unbroken = x.stride(-1) == 1 or x.is_contiguous()
    if x.shape != (rows, columns) or x.dtype != torch.float32 or not x.is_cpu or not unbroken:
        found = f"{x.dtype} {tuple(x.shape)} on {x.device}, with strides {x.stride()}"
        raise RuntimeError(f"expected rows of float32 in shape {rows, columns}, not {found}")
    return Matrix(x.data_ptr(), rows, columns, x.stride(0), tensor=x)


def _vector(x: Tensor | None, size: int) -> Matrix:
    return Matrix() if x is None else _matrix(x.contiguous()[None], 1, size)

"""The C kernels in `csrc/`, for inference on x86. Installing builds them where it can, on Linux
with gcc; without them, torch does the same work more slowly. They check nothing, so this does."""

import ctypes
from collections.abc import Callable
from ctypes import c_float, c_long, c_void_p
from functools import cache
from importlib.util import find_spec

import torch
from torch import Tensor
from torch.nn import functional as F

LIBRARY = f"{__package__}._kernels"
BUILDS = ("AVX2", "AVX512")  # as torch names what a CPU can do


class Matrix(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("rows", c_long), ("columns", c_long), ("stride", c_long)]


class Weight(ctypes.Structure):
    _fields_ = [("levels", c_void_p), ("steps", c_void_p), ("sums", c_void_p)]


@cache
def library() -> ctypes.CDLL | None:
    cpu = torch.backends.cpu.get_cpu_capability()
    if cpu not in BUILDS or (spec := find_spec(f"{LIBRARY}_{cpu.lower()}")) is None:
        return None
    try:
        return ctypes.CDLL(spec.origin)
    except OSError:  # it shares torch's OpenMP, which some builds of torch lack
        return None


def has_kernels() -> bool:
    return library() is not None


def advance_cell(gates: Tensor, cell: Tensor, out: Tensor, limit: float | None) -> Tensor:
    """Update `cell` by the raw `gates`, and write what is to be projected to `out`."""
    rows, size = cell.shape
    matrices = _matrix(gates, rows, 4 * size), _matrix(cell, rows, size), _matrix(out, rows, size)
    clip = c_float(torch.inf if limit is None else limit)
    _function("advance_cell")(*matrices, clip, torch.get_num_threads())
    return out


class FloatProduct:
    """A `Product` that reads the weights where they lie."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.weight, self.bias = weight.detach().contiguous(), _vector(bias, len(weight))
        self.matrix = _matrix(self.weight, *weight.shape)
        self.backwards = False

    def __call__(self, x: Tensor, out: Tensor, add: bool = False) -> Tensor:
        (outputs, inputs), x = self.weight.shape, _by_rows(x)
        self.backwards = not self.backwards  # the weights read last are still in the cache
        _function("multiply_floats")(
            _matrix(x, x.shape[0], inputs),
            self.matrix,
            _pointer(self.bias),
            _matrix(out, x.shape[0], outputs),
            add,
            self.backwards,
            torch.get_num_threads(),
        )
        return out


class IntegerWeight:
    """`levels * steps[:, None]`, in the layout that the kernel reads."""

    def __init__(self, levels: Tensor, steps: Tensor) -> None:
        self.outputs, self.inputs = levels.shape
        lanes, panel = _function("lanes")(), _function("panel_outputs")()
        levels = F.pad(levels, (0, -self.inputs % lanes, 0, -self.outputs % panel))
        self.parts = (
            levels.reshape(len(levels) // panel, panel, -1, 4).transpose(1, 2).contiguous(),
            F.pad(steps.float(), (0, -self.outputs % panel)),
            torch.cat([rows.sum(1, dtype=torch.int32) for rows in levels.split(512)]),
        )

    def product(self, bias: Tensor | None, x: Tensor, out: Tensor, add: bool = False) -> Tensor:
        bias, x = _vector(bias, self.outputs), _by_rows(x)
        if not _function("multiply_integers")(
            _matrix(x, x.shape[0], self.inputs),
            Weight(*map(Tensor.data_ptr, self.parts)),
            _pointer(bias),
            _matrix(out, x.shape[0], self.outputs),
            add,
            torch.get_num_threads(),
        ):
            raise MemoryError("no memory for an int8 product")
        return out


def _function(name: str) -> Callable[..., int]:
    return getattr(library(), name)


def _by_rows(x: Tensor) -> Tensor:
    return x if x.stride(-1) == 1 else x.contiguous()


def _matrix(x: Tensor, rows: int, columns: int) -> Matrix:
    _check(x, (rows, columns))
    return Matrix(x.data_ptr(), rows, columns, x.stride(0))


def _vector(x: Tensor | None, size: int) -> Tensor | None:
    return None if x is None else _check(x.contiguous(), (size,))


def _pointer(x: Tensor | None) -> c_void_p | None:
    return None if x is None else c_void_p(x.data_ptr())


def _check(x: Tensor, shape: tuple[int, ...]) -> Tensor:
    unbroken = x.stride(-1) == 1 or x.is_contiguous()
    if x.shape != shape or x.dtype != torch.float32 or not x.is_cpu or not unbroken:
        found = f"{x.dtype} {tuple(x.shape)} on {x.device}, with strides {x.stride()}"
        raise RuntimeError(f"expected rows of float32 in shape {shape} on the CPU, not {found}")
    return x

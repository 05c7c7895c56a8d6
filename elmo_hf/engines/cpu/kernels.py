"""What CPU inference asks of a set of kernels. `native` and `portable` each supply one."""

from typing import Protocol

from torch import Tensor


class Product(Protocol):
    def __call__(self, x: Tensor, out: Tensor, add: bool = False) -> Tensor:
        """Write `x @ weight.T + bias` to `out`, or add it."""


class IntegerProduct(Protocol):
    def __call__(self, bias: Tensor | None, x: Tensor, out: Tensor, add: bool = False) -> Tensor:
        """A `Product` that rounds each row of `x` to 8 bits, by a scale of its own."""


class IntegerKernel(Protocol):
    def integers(self, levels: Tensor, steps: Tensor) -> IntegerProduct:
        """For the weight `levels * steps[:, None]`, of which it keeps a copy."""


class Kernels(IntegerKernel, Protocol):
    def floats(self, weight: Tensor, bias: Tensor | None) -> Product:
        """It reads the weights where they lie, so that no copy can go stale."""

    def advance_cell(self, gates: Tensor, cell: Tensor, out: Tensor, limit: float | None) -> Tensor:
        """`Lstm.step` between its products: update `cell`, and write what is to be projected."""

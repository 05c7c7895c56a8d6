"""Products in 8-bit integers, for `precision="int8"`: faster on x86, and slightly inexact."""

import warnings
from functools import partial
from typing import Any

from torch import Tensor, nn

from .int8_kernels import Packed, best_packer
from .products import Product, infers_on_cpu, unfused


class Int8Linear(nn.Linear):
    """Keeps its weights, and uses them wherever integers will not do: training, GPUs, fp16."""

    _packed: tuple[tuple[int, int], Packed] | None = None  # which weights, and their integer form

    def forward(self, input: Tensor) -> Tensor:
        if not infers_on_cpu(input, self.weight):
            self._packed = None
            return super().forward(input)
        rows = input.reshape(-1, self.in_features)
        output = self.own_product()(rows, rows.new_empty(len(rows), self.out_features))
        return output.view(*input.shape[:-1], self.out_features)

    def own_product(self) -> Product:
        weight, packed = self.weight, self._packed
        identity = weight.data_ptr(), 0 if weight.is_inference() else weight._version
        if packed is None or packed[0] != identity:
            pack = best_packer()
            if pack is None:  # as when a pickled model has moved to another machine
                return unfused(super().forward)
            packed = self._packed = identity, pack(weight.detach())
        return partial(packed[1].product, self.bias)

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        self._packed = None
        super()._load_from_state_dict(*args, **kwargs)

    def _apply(self, *args: Any, **kwargs: Any) -> Any:  # which `to` calls
        self._packed = None
        return super()._apply(*args, **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_packed": None}


def quantize(module: nn.Module) -> None:
    """Make its linear layers compute in int8; or warn, where there is no kernel for that."""
    if not (next(module.parameters()).is_cpu and best_packer()):
        warnings.warn("int8 needs an x86 CPU and torch's kernels: running in fp32", stacklevel=2)
        return
    for layer in module.modules():
        if type(layer) is nn.Linear:
            layer.__class__ = Int8Linear

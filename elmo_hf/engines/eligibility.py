"""Decide whether an engine may run a call.

An engine reads the weights directly and skips most modules' `forward`, so it is eligible only when
no hook, adapter or tracer could tell the difference.
"""

from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from typing import cast

import torch
from torch import Tensor, nn

from elmo_hf.model.bilm import BiLm
from elmo_hf.model.bilstm import BiLstm

from . import torch_internals


def why_ineligible(model: BiLm | BiLstm, inputs: Iterable[Tensor] = ()) -> str | None:
    """Return the first reason why only the reference can run a call, or None if there is none."""
    return next(_reasons(model, inputs), None)


def is_customised(module: nn.Module) -> bool:
    """Tell whether a hook, or a method that was set on this instance, changes what a call does."""
    methods = _methods(cast(Hashable, type(module)))
    return torch_internals.has_hooks(module) or not methods.isdisjoint(vars(module))


def _reasons(model: BiLm | BiLstm, inputs: Iterable[Tensor]) -> Iterator[str]:
    if torch.compiler.is_compiling() or torch.jit.is_tracing():
        yield "torch.compile, torch.export or torch.jit.trace is under way"
    if torch_internals.is_transforming():
        yield "torch.func or forward-mode differentiation is under way"
    if torch_internals.is_replica(model):
        yield "the model is a replica in nn.DataParallel"
    if torch.is_autocast_enabled("cpu"):
        yield "autocast is on"
    if torch_internals.has_active_mode():
        yield "a torch mode, such as another default device, intercepts operations"
    if torch_internals.has_global_hooks():
        yield "a hook is registered for all modules"
    if not all(_is_ordinary(x, Tensor) for x in inputs):
        yield "the state is not in float32 on the CPU"
    root_class = BiLm if isinstance(model, BiLm) else BiLstm
    for name, module in model.named_modules(remove_duplicate=False):
        stock = model.stock_classes.get(name) if name else root_class
        for reason in _module_reasons(name, module, stock):
            yield f"{name or 'the biLM'} {reason}"


def _module_reasons(name: str, module: nn.Module, stock: type | None) -> Iterator[str]:
    if type(module) is not stock:
        yield f"is a {type(module).__module__}.{type(module).__name__}, and not the stock class"
    if is_customised(module):
        yield "has a hook, pruning or a method of its own"
    weights = torch_internals.direct_parameters(module)
    if not all(x is None or _is_ordinary(x, nn.Parameter) for x in weights):
        yield "has weights that are not plain float32 parameters on the CPU"
    if module.training and vars(module).get("gradient_checkpointing"):
        yield "uses gradient checkpointing"
    if isinstance(module, nn.Conv1d):
        shape = module.stride, module.dilation, module.padding, module.groups
        if shape != ((1,), (1,), (0,), 1) or module.bias is None:
            yield "is not the stock convolution"
    if name.endswith("recurrent") and module.bias is not None:
        yield "has a bias"


def _is_ordinary(x: Tensor, kind: type) -> bool:
    return type(x) in (kind, nn.Parameter) and x.is_cpu and x.dtype == torch.float32


@cache
def _methods(cls: Hashable) -> frozenset[str]:
    return frozenset(name for name in dir(cls) if callable(getattr(cls, name, None)))

"""Decide whether an engine may run a call.

An engine reads the weights directly and skips most modules' `forward`, so it is eligible only when
no hook, adapter or tracer could tell the difference.
"""

from collections.abc import Hashable, Iterable
from functools import cache
from typing import cast

import torch
from torch import Tensor, nn

from elmo_hf.model.bilm import BiLm
from elmo_hf.model.bilstm import BiLstm
from elmo_hf.model.features import CharacterFeatures
from elmo_hf.model.modeling_elmo import ElmoForTokenClassification

from . import torch_internals

# Each of these lists its modules' `stock_classes` by name.
Served = BiLm | BiLstm | CharacterFeatures | ElmoForTokenClassification


def why_ineligible(model: Served, inputs: Iterable[Tensor] = ()) -> str | None:
    """Return the first reason why only the reference can run a call, or None if there is none."""
    return why_intercepted(inputs) or why_changed(model)


def why_changed(model: Served) -> str | None:
    """Return the first way in which a model differs from what an engine computes, if any."""
    if torch_internals.is_replica(model):
        return "the model is a replica in nn.DataParallel"
    for name, module in model.named_modules(remove_duplicate=False):
        if change := _change_of(name, module, model.stock_classes.get(name)):
            return f"{name or 'the biLM'} {change}"
    return None


def why_intercepted(inputs: Iterable[Tensor]) -> str | None:
    """Return why no kernel may stand in for torch's operations on these inputs, if any."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing():
        return "torch.compile, torch.export or torch.jit.trace is under way"
    if torch_internals.is_transforming():
        return "torch.func or forward-mode differentiation is under way"
    if torch.is_autocast_enabled("cpu"):
        return "autocast is on"
    if torch_internals.has_active_mode():
        return "a torch mode, such as another default device, intercepts operations"
    if torch_internals.has_global_hooks():
        return "a hook is registered for all modules"
    if not all(_is_ordinary(x, Tensor) for x in inputs):
        return "the state is not in float32 on the CPU"
    return None


def is_customised(module: nn.Module) -> bool:
    """Tell whether a hook, or a method that was set on this instance, changes what a call does."""
    methods = _methods(cast(Hashable, type(module)))
    return any(torch_internals.hook_tables(module)) or not methods.isdisjoint(vars(module))


def _change_of(name: str, module: nn.Module, stock: type | None) -> str | None:
    if type(module) is not stock:
        return f"is a {type(module).__module__}.{type(module).__name__}, and not the stock class"
    if is_customised(module):
        return "has a hook, pruning or a method of its own"
    weights = list(module.parameters(recurse=False))
    if not all(_is_ordinary(x, nn.Parameter) and x.is_contiguous() for x in weights):
        return "has weights that are not plain, contiguous float32 parameters on the CPU"
    if module.training and vars(module).get("gradient_checkpointing"):
        return "uses gradient checkpointing"
    if isinstance(module, nn.Conv1d):
        shape = module.stride, module.dilation, module.padding, module.groups
        if shape != ((1,), (1,), (0,), 1) or module.bias is None:
            return "is not the stock convolution"
    if isinstance(module, nn.Embedding) and module.max_norm is not None:
        return "limits the norm of its rows"
    if name.endswith("recurrent") and module.bias is not None:
        return "has a bias"
    return None


def _is_ordinary(x: Tensor, kind: type) -> bool:
    return type(x) in (kind, nn.Parameter) and x.is_cpu and x.dtype is torch.float32


@cache
def _methods(cls: Hashable) -> frozenset[str]:
    return frozenset(name for name in dir(cls) if callable(getattr(cls, name, None)))

"""What keeps an engine out. It reads the weights and calls few modules, so it may serve only where
nothing could tell the difference."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from typing import cast

import torch
from torch import Tensor, nn

from elmo_hf.model.bilm import BiLm
from elmo_hf.model.bilstm import BiLstm

from . import torch_internals


def obstacles(served: BiLm | BiLstm, state: Iterable[Tensor]) -> Iterator[str]:
    """The reasons why only the reference can run this call."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing():
        yield "torch.compile, torch.export or torch.jit.trace is under way"
    if torch_internals.is_transforming():
        yield "torch.func or forward-mode differentiation is under way"
    if torch_internals.is_replica(served):
        yield "the model is a replica in nn.DataParallel"
    if torch.is_autocast_enabled("cpu"):
        yield "autocast is on"
    if torch_internals.has_a_mode():
        yield "a torch mode, such as another default device, intercepts operations"
    if torch_internals.has_global_hooks():
        yield "a hook is registered for all modules"
    if not all(_is_ordinary(x, Tensor) for x in state):
        yield "the state is not in float32 on the CPU"
    own_class = BiLm if isinstance(served, BiLm) else BiLstm
    for name, module in served.named_modules(remove_duplicate=False):
        stock = served.stock_classes.get(name) if name else own_class
        yield from (f"{name or 'the biLM'} {x}" for x in _in_a_module(name, module, stock))


def is_customised(module: nn.Module) -> bool:
    """Whether a hook, or a method of this one instance, changes what calling it does."""
    methods = _methods(cast(Hashable, type(module)))
    return torch_internals.has_hooks(module) or not methods.isdisjoint(vars(module))


def _in_a_module(name: str, module: nn.Module, stock: type | None) -> Iterator[str]:
    if type(module) is not stock:
        yield f"is a {type(module).__module__}.{type(module).__name__}, and not the stock class"
    if is_customised(module):
        yield "has a hook, pruning or a method of its own"
    weights = torch_internals.own_parameters(module)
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

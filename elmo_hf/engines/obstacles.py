"""What keeps an engine out. It reads the weights and calls few modules, so it may serve only where
nothing could tell the difference."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from typing import cast

import torch
from torch import Tensor, nn
from torch.autograd import forward_ad
from torch.overrides import _get_current_function_mode_stack

from ..bilm import BiLm

HOOKS = "_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks"


def obstacles(bilm: BiLm, state: Iterable[Tensor]) -> Iterator[str]:
    """The reasons why only the reference can run this call."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing():
        yield "torch.compile, torch.export or torch.jit.trace is under way"
    if torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0:
        yield "torch.func or forward-mode differentiation is under way"
    if getattr(bilm, "_is_replica", False):  # whose weights are not among its parameters
        yield "the model is a replica in nn.DataParallel"
    if torch.is_autocast_enabled("cpu"):
        yield "autocast is on"
    devices = {str(getattr(mode, "device", None)) for mode in _get_current_function_mode_stack()}
    if torch._C._len_torch_dispatch_stack() or devices - {"cpu"}:
        yield "a torch mode, such as another default device, intercepts operations"
    if any(getattr(nn.modules.module, f"_global{hooks}") for hooks in HOOKS):
        yield "a hook is registered for all modules"
    if not all(_is_ordinary(x, Tensor) for x in state):
        yield "the state is not in float32 on the CPU"
    for name, module in bilm.named_modules(remove_duplicate=False):
        stock = bilm.stock_classes.get(name) if name else BiLm
        yield from (f"{name or 'the biLM'} {x}" for x in _in_a_module(name, module, stock))


def is_customised(module: nn.Module) -> bool:
    """Whether a hook, or a method of this one instance, changes what calling it does."""
    attributes, cls = vars(module), cast(Hashable, type(module))
    return any(map(attributes.get, HOOKS)) or not _methods(cls).isdisjoint(attributes)


def _in_a_module(name: str, module: nn.Module, stock: type | None) -> Iterator[str]:
    if type(module) is not stock:
        yield f"is a {type(module).__module__}.{type(module).__name__}, and not the stock class"
    if is_customised(module):
        yield "has a hook, pruning or a method of its own"
    if not all(x is None or _is_ordinary(x, nn.Parameter) for x in module._parameters.values()):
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

"""What keeps an engine out. It reads the weights and calls no module, so it may serve only where
nothing could tell the difference."""

from collections.abc import Iterable, Iterator
from functools import cache

import torch
from torch import Tensor, nn
from torch.autograd import forward_ad
from torch.overrides import _get_current_function_mode_stack

from ..bilm import BiLm
from ..lstm import Lstm
from ..word_encoder import Highway, WordEncoder

HOOKS = "_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks"
STOCK = {  # the classes that a module may have, by the end of its name
    "": [BiLm],
    "word_encoder": [WordEncoder],
    "characters": [nn.Embedding],
    "words": [nn.Embedding],
    "convolutions": [nn.ModuleList],
    "convolutions.N": [nn.Conv1d],
    "activation": [nn.ReLU, nn.Tanh],
    "highways": [nn.Sequential],
    "highways.N": [Highway],
    "gate": [nn.Linear],
    "transform": [nn.Linear],
    "projection": [nn.Linear, nn.Identity],
    "forward_layers": [nn.ModuleList],
    "forward_layers.N": [Lstm],
    "backward_layers": [nn.ModuleList],
    "backward_layers.N": [Lstm],
    "input": [nn.Linear],
    "recurrent": [nn.Linear],
}


def find_obstacle(bilm: BiLm, inputs: Iterable[Tensor]) -> str | None:
    """Why only the reference can run this call, if that is so."""
    if torch.compiler.is_compiling():  # first, so that a compiler need not trace the rest
        return "torch.compile or torch.export is under way"
    if found := next(_in_the_process(), None):
        return found
    for name, module in bilm.named_modules(remove_duplicate=False):
        if found := next(_in_a_module(module, _role(name)), None):
            return f"{name or 'the biLM'} {found}"
    if not all(_is_ordinary(x, Tensor) for x in inputs):
        return "the state is not in float32 on the CPU"
    return None


def is_customised(module: nn.Module) -> bool:
    """Whether a hook, or a method of this one instance, changes what calling it does."""
    attributes = vars(module)
    return any(map(attributes.get, HOOKS)) or not _methods(type(module)).isdisjoint(attributes)


def _in_the_process() -> Iterator[str]:
    if torch.jit.is_tracing():
        yield "torch.jit.trace is under way"
    if torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0:
        yield "torch.func or forward-mode differentiation is under way"
    if torch.is_autocast_enabled("cpu"):
        yield "autocast is on"
    devices = [str(getattr(mode, "device", None)) for mode in _get_current_function_mode_stack()]
    if torch._C._len_torch_dispatch_stack() or set(devices) - {"cpu"}:
        yield "a torch mode, such as another default device, intercepts operations"
    if any(getattr(nn.modules.module, f"_global{hooks}") for hooks in HOOKS):
        yield "a hook is registered for all modules"


def _in_a_module(module: nn.Module, role: str) -> Iterator[str]:
    if type(module) not in STOCK.get(role, ()):
        yield f"is a {type(module).__module__}.{type(module).__name__}, and not the stock class"
    if is_customised(module):
        yield "has a hook, pruning or a method of its own"
    if not all(x is None or _is_ordinary(x, nn.Parameter) for x in module._parameters.values()):
        yield "has weights that are not plain float32 parameters on the CPU"
    if isinstance(module, Lstm) and module.gradient_checkpointing and module.training:
        yield "uses gradient checkpointing"
    if isinstance(module, nn.Conv1d):
        shape = module.stride, module.dilation, module.padding, module.groups
        if shape != ((1,), (1,), (0,), 1) or module.bias is None:
            yield "is not the stock convolution"
    if role == "recurrent" and getattr(module, "bias", None) is not None:
        yield "has a bias"


def _is_ordinary(x: Tensor, kind: type) -> bool:
    return type(x) in (kind, nn.Parameter) and x.is_cpu and x.dtype == torch.float32


@cache
def _role(name: str) -> str:
    """Of "word_encoder.highways.1", this is "highways.N"."""
    parent, _, own = name.rpartition(".")
    return f"{parent.rpartition('.')[2]}.N" if own.isdigit() else own


@cache
def _methods(cls: type) -> frozenset[str]:
    return frozenset(name for name in dir(cls) if callable(getattr(cls, name, None)))

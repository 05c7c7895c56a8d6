"""Faster ways to run the LSTMs. Each gives what the model's own code would, or stands aside."""

from contextlib import AbstractContextManager, ExitStack

import torch
from torch import Tensor, nn

from elmo_hf.model.bilm import BiLm, ElmoState
from elmo_hf.model.bilstm import BiLstm

from .cpu import native
from .cpu.inference import Inference
from .cpu.int8 import is_exact
from .cpu.kernels import PORTABLE, Kernels
from .cpu.task_lstms import TaskInference
from .cpu.training import Training
from .obstacles import obstacles

NAMES = ("auto", "reference", "cpu", "portable")

_wanted = "auto"


def set_engine(name: str) -> AbstractContextManager[object]:
    """Name what runs every ELMo of this process: from now on, or for one `with` block.

    - "auto", the default: at each call, the fastest that gives what the reference would.
    - "reference": the model's own plain PyTorch.
    - "cpu": the fast path for a CPU, with the C kernels.
    - "portable": the same path with torch's kernels, as on a machine without ours.

    When "cpu" or "portable" cannot serve a call, that call raises a `RuntimeError` that says why.

    >>> with set_engine("reference"):
    ...     [sentence] = load().embed(["Let's play baseball"])
    """
    global _wanted
    if name not in NAMES:
        raise ValueError(f"the engine must be one of {', '.join(NAMES)}, not {name!r}")
    if name == "cpu" and not native.best_build():
        raise RuntimeError("the engine 'cpu' needs the C kernels, and so Linux, gcc and AVX2")
    undo = ExitStack()
    undo.callback(set_engine, _wanted)
    _wanted = name
    return undo


def choose(
    bilm: BiLm, state: ElmoState | None = None, dropout: float = 0.0
) -> Inference | Training | None:
    """The engine for one call, or None for the reference."""
    if _wanted == "reference" or (_wanted == "auto" and torch.compiler.is_compiling()):
        return None
    if obstacle := next(obstacles(bilm, state or ()), None):
        if _wanted == "auto":
            return None
        raise RuntimeError(f"the engine {_wanted!r} cannot run this call: {obstacle}")
    if dropout or _needs_gradients(*bilm.parameters(), *(state or ())):
        return Training(bilm)
    return Inference(bilm, _kernels())


def choose_for_a_head(bilstm: BiLstm, x: Tensor) -> TaskInference | None:
    """As `choose`. Whatever the engine, it is torch's LSTM that trains a head."""
    if _wanted == "reference" or torch.compiler.is_compiling():
        return None
    if _needs_gradients(x, *bilstm.parameters()) or any(obstacles(bilstm, [x])):
        return None
    return TaskInference(bilstm, _kernels())


def allow_int8(model: nn.Module) -> bool:
    """Let inference round to 8 bits, if this machine has a kernel for that."""
    is_possible = next(model.parameters()).is_cpu and is_exact(_kernels())
    for module in model.modules():
        if isinstance(module, BiLm | BiLstm):
            module.int8 = is_possible
    return is_possible


def _needs_gradients(*tensors: Tensor) -> bool:
    return torch.is_grad_enabled() and any(x.requires_grad for x in tensors)


def _kernels() -> Kernels:
    return (_wanted != "portable" and native.best_build()) or PORTABLE

"""An engine is a faster way to run the LSTMs. It is used only where it gives the model's result."""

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
from .eligibility import why_ineligible

NAMES = ("auto", "reference", "cpu", "portable")

_selected = "auto"


def set_engine(name: str) -> AbstractContextManager[object]:
    """Choose the engine for every ELMo in this process, from now on or for one `with` block.

    - "auto", the default, takes the fastest engine that gives the reference's result for each call.
    - "reference" is the model's own plain PyTorch.
    - "cpu" is the fast path for a CPU, with the C kernels.
    - "portable" is the same path with torch's kernels, as on a machine without ours.

    When "cpu" or "portable" cannot serve a call, that call raises a `RuntimeError` that says why.

    >>> with set_engine("reference"):
    ...     [sentence] = load().embed(["Let's play baseball"])
    """
    global _selected
    if name not in NAMES:
        raise ValueError(f"the engine must be one of {', '.join(NAMES)}, not {name!r}")
    if name == "cpu" and not native.best_build():
        raise RuntimeError("the engine 'cpu' needs the C kernels, and so Linux, gcc and AVX2")
    undo = ExitStack()
    undo.callback(set_engine, _selected)
    _selected = name
    return undo


def choose(
    bilm: BiLm, state: ElmoState | None = None, dropout: float = 0.0
) -> Inference | Training | None:
    """Return the engine for one call of a biLM, or None if its own code should run."""
    if _selected == "reference" or (_selected == "auto" and torch.compiler.is_compiling()):
        return None
    if reason := why_ineligible(bilm, state or ()):
        if _selected == "auto":
            return None
        raise RuntimeError(f"the engine {_selected!r} cannot run this call: {reason}")
    if dropout or _needs_gradients(*bilm.parameters(), *(state or ())):
        return Training(bilm)
    return Inference(bilm, _kernels())


def choose_for_a_head(bilstm: BiLstm, x: Tensor) -> TaskInference | None:
    """Return the engine for one call of a head's BiLSTM, or None. Training always uses torch's."""
    if _selected == "reference" or torch.compiler.is_compiling():
        return None
    if _needs_gradients(x, *bilstm.parameters()) or why_ineligible(bilstm, [x]):
        return None
    return TaskInference(bilstm, _kernels())


def allow_int8(model: nn.Module) -> bool:
    """Let inference round to 8 bits if there is a kernel for it, and tell whether there is."""
    is_possible = next(model.parameters()).is_cpu and is_exact(_kernels())
    for module in model.modules():
        if isinstance(module, BiLm | BiLstm):
            module.int8 = is_possible
    return is_possible


def _needs_gradients(*tensors: Tensor) -> bool:
    return torch.is_grad_enabled() and any(x.requires_grad for x in tensors)


def _kernels() -> Kernels:
    if _selected == "portable":
        return PORTABLE
    return native.best_build() or PORTABLE

"""An engine is a faster way to run a model. It is used only where it gives the model's result."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack

import torch
from torch import Tensor, nn

from elmo_hf.model.bilm import BiLm, ElmoState
from elmo_hf.model.bilstm import BiLstm
from elmo_hf.model.features import CharacterFeatures
from elmo_hf.model.modeling_elmo import ElmoForTokenClassification
from elmo_hf.model.outputs import ElmoTaggerOutput

from .cpu import native
from .cpu.inference import Inference
from .cpu.int8 import is_exact
from .cpu.kernels import PORTABLE, Kernels
from .cpu.tagger import sentence_tagger
from .cpu.task_lstms import BiLstmInference
from .cpu.training import Training
from .cpu.words import Spell
from .eligibility import why_changed, why_ineligible, why_intercepted
from .snapshot import kept_engine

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
    inputs = state or ()
    engine: Inference | Training | None
    if why_intercepted(inputs):
        engine = None
    elif dropout or _needs_gradients(inputs, bilm):
        engine = None if why_changed(bilm) else Training(bilm)
    else:
        engine = kept_engine(bilm, Inference, _kernels())
    if engine is None and _selected != "auto":
        reason = why_ineligible(bilm, inputs)
        raise RuntimeError(f"the engine {_selected!r} cannot run this call: {reason}")
    return engine


def choose_for_a_bilstm(bilstm: BiLstm, x: Tensor) -> BiLstmInference | None:
    """Return the engine for one call of a head's BiLSTM, or None. Training always uses torch's."""
    if not _may_infer([x], bilstm):
        return None
    return kept_engine(bilstm, BiLstmInference, _kernels())


def choose_for_characters(features: CharacterFeatures) -> Spell | None:
    """Return the engine for one call of a head's features of characters, or None."""
    if not _may_infer([], features):
        return None
    return kept_engine(features, lambda x, kernels: kernels.feature_speller(x), _kernels())


def choose_for_a_crf(*scores: Tensor) -> native.Build | None:
    """Return the C kernels for the sweeps of a CRF over these scores, or None."""
    return _build() if _may_infer(scores) else None


def run_alone(model: nn.Module, inputs: Mapping[str, Tensor]) -> ElmoTaggerOutput | None:
    """Give a tagger's output for one sentence without padding, or None if the model must run."""
    if type(model) is not ElmoForTokenClassification or inputs["char_ids"].shape[0] != 1:
        return None
    engine = kept_engine(model, sentence_tagger, _kernels()) if _may_infer([], model) else None
    if engine is None or not engine.serves(inputs):
        return None
    return engine(inputs, model.config.constraining_labels)


def allow_int8(model: nn.Module) -> bool:
    """Let inference round to 8 bits if there is a kernel for it, and tell whether there is."""
    is_possible = next(model.parameters()).is_cpu and is_exact(_kernels())
    for module in model.modules():
        if isinstance(module, BiLm | BiLstm):
            module.int8 = is_possible
    return is_possible


def _may_infer(inputs: Sequence[Tensor], module: nn.Module | None = None) -> bool:
    if _selected == "reference" or torch.compiler.is_compiling():
        return False
    return not (_needs_gradients(inputs, module) or why_intercepted(inputs))


def _needs_gradients(inputs: Sequence[Tensor], module: nn.Module | None) -> bool:
    if not torch.is_grad_enabled():
        return False
    weights = () if module is None else module.parameters()
    return any(x.requires_grad for x in (*inputs, *weights))


def _build() -> native.Build | None:
    return None if _selected == "portable" else native.best_build()


def _kernels() -> Kernels:
    return _build() or PORTABLE

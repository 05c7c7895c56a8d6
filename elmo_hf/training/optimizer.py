"""Muon trains the weight matrices and AdamW the rest, in far fewer steps than AdamW alone.

torch.optim.Muon iterates in bfloat16, which most CPUs only emulate, and takes nothing but matrices.
"""

from collections.abc import Callable, Mapping
from typing import cast

import torch
from torch import Tensor, nn

from elmo_hf.model.bilm import BiLm
from elmo_hf.model.gain import true_weights
from elmo_hf.model.layers import Dense
from elmo_hf.model.scalar_mix import ScalarMix
from elmo_hf.model.softmax import Softmax
from elmo_hf_settings.finetuning import Finetuning
from elmo_hf_settings.tasks import HEAD_RATE

MAX_RANK = 512  # above it, as in a wide highway, the update would cost more than the step
MOMENTUM, RIDGE = 0.9, 1e-6
UPDATE_SIZE = 0.2  # the root mean square of a typical Adam update, so that both share one rate
MIX_RATE_FACTOR = 10  # Adam moves a weight by about the rate a step, and these have far to go
LSTM_DECAY, LANGUAGE_MODEL_DECAY = 0.1, 0.02
CONTINUING_RATE = 1e-3  # of a language model that has been trained before
OUTPUT_LAYERS = ("output", "classifier", "score")  # where Muon would give a rare label a full step

Linear = nn.Linear | Dense


def create_optimizer(
    model: nn.Module,
    learning_rate: float | None = None,
    bilm_learning_rate: float = Finetuning.bilm_learning_rate,
) -> torch.optim.Optimizer:
    """Make the optimiser that `finetune` and `pretrain` use, for a `Trainer` or a loop of your own.

    It is Muon for the weight matrices and AdamW for the rest. `Trainer` still schedules its rates,
    but `learning_rate` and `weight_decay` in `TrainingArguments` then have no effect. The rates are
    those of the true weights, whatever the head's gain.

    Args:
        model: Any module that is or holds an ELMo. Frozen weights are left out.
        learning_rate: That of a task's head, by default 6e-3, as for a tagger. The mix of the
            layers takes ten times as much. A language model has one rate, by default 1e-3.
        bilm_learning_rate: That of the biLM under a task, if it is not frozen.

    >>> model = ElmoForTokenClassification.from_pretrained(BUNDLED_MODEL, head="crf")
    >>> trainer = Trainer(model, optimizers=(create_optimizer(model), None))
    """
    if any(isinstance(module, Softmax) for module in model.modules()):
        return MuonAdamW(model, learning_rate or CONTINUING_RATE, LANGUAGE_MODEL_DECAY)
    rate = learning_rate or HEAD_RATE
    factors: dict[Tensor, float] = {}
    for name, module in model.named_modules():
        if isinstance(module, BiLm):
            factors |= dict.fromkeys(module.parameters(), bilm_learning_rate / rate)
        elif isinstance(module, ScalarMix):
            factors |= dict.fromkeys(module.parameters(), MIX_RATE_FACTOR)
        elif isinstance(module, Linear) and name.endswith(OUTPUT_LAYERS):
            factors |= dict.fromkeys(module.parameters(), 1.0)
    return MuonAdamW(model, rate, 0.0, factors, muon_decay=LSTM_DECAY)


class MuonAdamW(torch.optim.AdamW):
    def __init__(
        self,
        model: nn.Module,
        rate: float,
        decay: float,
        factors: Mapping[Tensor, float] | None = None,
        muon_decay: float | None = None,
    ) -> None:
        """AdamW alone trains the weights in `factors`, at those multiples of the rate."""
        factors = factors or {}
        trained = [p for p in model.parameters() if p.requires_grad]
        matrices = _matrices(model) - factors.keys()
        others = {p: factors.get(p, 1.0) for p in trained if p not in matrices}

        # Checkpoints rely on this order. The first group is Muon's, even if it is empty.
        muon_decay = decay if muon_decay is None else muon_decay
        groups = [{"params": [p for p in trained if p in matrices], "weight_decay": muon_decay}]
        for factor in sorted(set(others.values())):
            members = [p for p in others if others[p] == factor]
            groups.append({"params": members, "lr": factor * rate})
        super().__init__(groups, rate, betas=(0.9, 0.99), weight_decay=decay, fused=True)
        self.model = model
        self.register_state_dict_pre_hook(_forget_dropped_weights)
        self.register_load_state_dict_pre_hook(_forget_dropped_weights)

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> float | None:  # type: ignore[override]
        with torch.enable_grad():
            loss = None if closure is None else closure()
        # A `GradScaler` leaves it to a fused optimiser to unscale, and to skip an overflow.
        if getattr(self, "found_inf", False):
            return loss
        scale = getattr(self, "grad_scale", None)
        muon = self.param_groups[0]
        with true_weights(self.model):  # so that no step and no state depends on a gain
            for weight in muon["params"]:
                if weight.grad is not None:
                    gradient = weight.grad if scale is None else weight.grad / scale.to(weight)
                    self._muon_step(weight, gradient, muon["lr"], muon["weight_decay"])
                    weight.grad = None  # so that AdamW passes over it
            super().step()
        return loss

    def _muon_step(self, weight: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
        state = self.state[weight]
        if not state:  # AdamW expects a step count in every state that it loads
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        momentum = state["momentum"].lerp_(gradient, 1 - MOMENTUM)
        update = orthogonalize(gradient.lerp(momentum, MOMENTUM))  # Nesterov
        weight.mul_(1 - rate * decay)
        weight.sub_(update, alpha=rate * UPDATE_SIZE * max(weight.shape) ** 0.5)


def _forget_dropped_weights(optimizer: torch.optim.Optimizer, *_: object) -> None:
    """Follow a classifier that has dropped its bag, to resume from a checkpoint without one."""
    present = set(cast(MuonAdamW, optimizer).model.parameters())
    for group in optimizer.param_groups:
        group["params"] = [weight for weight in group["params"] if weight in present]


def _matrices(model: nn.Module) -> set[Tensor]:
    layers = [module for module in model.modules() if isinstance(module, Linear | nn.LSTM)]
    weights = (p for layer in layers for p in layer.parameters())
    return {p for p in weights if p.ndim == 2 and min(p.shape) <= MAX_RANK}


def orthogonalize(matrix: Tensor) -> Tensor:
    """Set the singular values to 1, except those that are near zero."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalize(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-20)
    gram = matrix @ matrix.T
    gram.diagonal().add_(RIDGE)  # beforehand, or `eigh` may not converge on a gradient of low rank
    found = torch.linalg.eigh(gram if gram.is_cuda else gram.cpu())  # MPS has none
    squares, vectors = (x.to(matrix.device) for x in found)
    return (vectors * squares.clamp(min=RIDGE).rsqrt()) @ vectors.T @ matrix

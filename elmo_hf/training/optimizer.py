"""Muon for the weight matrices and AdamW for the rest: far fewer steps to a given score.

torch.optim.Muon iterates in bfloat16, which most CPUs only emulate, and takes nothing but matrices.
"""

from typing import Any

import torch
from torch import Tensor, nn

from ..bilm import BiLm
from ..heads import Softmax
from ..scalar_mix import ScalarMix
from ..settings import Finetuning

MAX_RANK = 512  # above it, as in a wide highway, the update would cost more than the step
MOMENTUM, RIDGE = 0.9, 1e-6
UPDATE_SIZE = 0.2  # the root mean square of a typical Adam update, so that both share one rate
MIX_RATE_FACTOR = 10  # Adam moves a weight by about the rate a step, and these have far to go
LSTM_DECAY, LANGUAGE_MODEL_DECAY = 0.1, 0.02
CONTINUING_RATE = 1e-3  # of a language model that has been trained before


def create_optimizer(
    model: nn.Module,
    learning_rate: float | None = None,
    bilm_learning_rate: float = Finetuning.bilm_learning_rate,
) -> torch.optim.Optimizer:
    """Make the optimiser that `finetune` and `pretrain` use, for a `Trainer` or a loop of your own.

    It is Muon for the weight matrices and AdamW for the rest. `Trainer` still schedules its rates,
    but `learning_rate` and `weight_decay` in `TrainingArguments` then have no effect.

    Args:
        model: Any module that is or holds an ELMo. Frozen weights are left out.
        learning_rate: That of a task's head, by default the one of `finetune`. The mix of the
            layers takes ten times as much. A language model has one rate, by default 1e-3.
        bilm_learning_rate: That of the biLM under a task, if it is not frozen.

    >>> model = ElmoForTokenClassification.from_pretrained(BUNDLED_MODEL, head="crf")
    >>> trainer = Trainer(model, optimizers=(create_optimizer(model), None))
    """
    modules = dict(model.named_modules())
    if any(isinstance(module, Softmax) for module in modules.values()):
        return MuonAdamW(model, learning_rate or CONTINUING_RATE, LANGUAGE_MODEL_DECAY)
    rate, factors = learning_rate or Finetuning.learning_rate, dict[Tensor, float]()
    for name, module in modules.items():
        if isinstance(module, BiLm | ScalarMix):
            factor = bilm_learning_rate / rate if isinstance(module, BiLm) else MIX_RATE_FACTOR
            factors |= dict.fromkeys(module.parameters(), factor)
        elif name.endswith(("classifier", "score")):  # Muon would give a rare label a full step
            factors |= dict.fromkeys(module.parameters(), 1.0)
    return MuonAdamW(model, rate, 0.0, factors, muon_decay=LSTM_DECAY)


class MuonAdamW(torch.optim.AdamW):
    def __init__(
        self,
        model: nn.Module,
        rate: float,
        decay: float,
        factors: dict[Tensor, float] | None = None,
        muon_decay: float | None = None,
    ) -> None:
        """AdamW alone trains the weights in `factors`, at those multiples of the rate."""
        factors = factors or {}
        trained = [p for p in model.parameters() if p.requires_grad]
        layers = [module for module in model.modules() if isinstance(module, nn.Linear | nn.LSTM)]
        weights = {p for layer in layers for p in layer.parameters() if p.ndim == 2}
        taken = {p for p in weights - set(factors) if min(p.shape) <= MAX_RANK}
        groups: list[dict[str, Any]] = [{"params": [p for p in trained if p in taken]}]
        groups[0]["weight_decay"] = decay if muon_decay is None else muon_decay
        others = [p for p in trained if p not in taken]
        for factor in sorted({factors.get(p, 1.0) for p in others}):
            members = [p for p in others if factors.get(p, 1.0) == factor]
            groups.append({"params": members, "lr": factor * rate})
        super().__init__(groups, rate, (0.9, 0.99), weight_decay=decay, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        for weight in (weight for weight in group["params"] if weight.grad is not None):
            state = self.state[weight]
            if not state:  # AdamW expects a step count in every state that it loads
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            momentum = state["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
            update = orthogonalize(weight.grad.lerp(momentum, MOMENTUM))  # Nesterov
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(update, alpha=group["lr"] * UPDATE_SIZE * max(weight.shape) ** 0.5)
            weight.grad = None  # so that AdamW passes over it
        return super().step(closure)


def orthogonalize(matrix: Tensor) -> Tensor:
    """The same singular vectors, with singular values of 1; those near zero stay near zero."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalize(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-20)
    gram = matrix @ matrix.T
    gram.diagonal().add_(RIDGE)  # beforehand, or `eigh` may not converge on a gradient of low rank
    found = torch.linalg.eigh(gram if gram.is_cuda else gram.cpu())  # MPS has none
    squares, vectors = (x.to(matrix.device) for x in found)
    return (vectors * squares.clamp(min=RIDGE).rsqrt()) @ vectors.T @ matrix

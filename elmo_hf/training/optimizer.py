"""Muon for the weight matrices and AdamW for the rest: far fewer steps to a given score.

torch.optim.Muon iterates in bfloat16, which most CPUs only emulate, and takes nothing but matrices.
"""

from typing import Any

import torch
from torch import Tensor, nn

MAX_RANK = 512  # above it, as in a wide highway, the update would cost more than the step
MOMENTUM = 0.9
UPDATE_SIZE = 0.2  # the root mean square of a typical Adam update, so that both share one rate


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
    squares, vectors = torch.linalg.eigh(matrix @ matrix.T)
    return (vectors * (squares.clamp(min=0) + 1e-6).rsqrt()) @ vectors.T @ matrix

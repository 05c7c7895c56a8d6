"""One LSTM layer with ELMo's projection and clips, over packed sequences."""

import torch
from torch import Tensor, nn

from .configuration_elmo import ElmoConfig
from .lstm_training import TrainingRecurrence

LayerState = tuple[Tensor, Tensor]  # hidden (batch, projection_size), cell (batch, cell_size)


def clip(x: Tensor, limit: float | None) -> Tensor:
    return x if limit is None else x.clamp(-limit, limit)


class Lstm(nn.Module):
    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        self.size, self.cell_size = config.projection_size, config.cell_size
        projects = self.size < self.cell_size
        self.input = nn.Linear(self.size, 4 * self.cell_size)
        self.recurrent = nn.Linear(self.size, 4 * self.cell_size, bias=False)
        self.projection = (
            nn.Linear(self.cell_size, self.size, bias=False) if projects else nn.Identity()
        )
        self.cell_clip = config.cell_clip
        self.projection_clip = config.projection_clip if projects else None

    def step(self, input_gates: Tensor, hidden: Tensor, cell: Tensor) -> LayerState:
        """The recurrence. `input_gates` is `self.input(x)`, which is computed outside the loop."""
        write, candidate, forget, read = (input_gates + self.recurrent(hidden)).chunk(4, dim=1)
        cell = (forget + 1).sigmoid() * cell + write.sigmoid() * candidate.tanh()
        cell = clip(cell, self.cell_clip)
        hidden = clip(self.projection(read.sigmoid() * cell.tanh()), self.projection_clip)
        return hidden, cell

    def forward(
        self, input_gates: Tensor, batch_sizes: list[int], state: LayerState | None
    ) -> tuple[Tensor, LayerState | None]:
        """(packed, 4 * cell_size) -> (packed, size), and the last state if a first one is given."""
        if state is None and self.trains_on_cpu(input_gates):
            weights = self.recurrent.weight, self.projection.weight
            clips = self.cell_clip, self.projection_clip
            return TrainingRecurrence.apply(input_gates, *weights, batch_sizes, *clips), None

        hidden, cell = state or (
            input_gates.new_zeros(batch_sizes[0], self.size),
            input_gates.new_zeros(batch_sizes[0], self.cell_size),
        )
        outputs, ended = [], []
        for gates, going_on in zip(
            input_gates.split(batch_sizes), [*batch_sizes[1:], 0], strict=True
        ):
            hidden, cell = self.step(gates, hidden[: len(gates)], cell[: len(gates)])
            outputs.append(hidden)
            if state is not None and going_on < len(gates):
                ended.append((hidden[going_on:], cell[going_on:]))
        if state is not None:
            hiddens, cells = zip(*reversed(ended), strict=True)
            state = torch.cat(hiddens), torch.cat(cells)
        return torch.cat(outputs), state

    def trains_on_cpu(self, input_gates: Tensor) -> bool:
        """Whether the hand-written backward applies. It reads the weights, so no adapter may."""
        return (
            input_gates.requires_grad
            and input_gates.is_cpu
            and input_gates.dtype in (torch.float32, torch.float64)
            and type(self.recurrent) is type(self.projection) is nn.Linear
        )

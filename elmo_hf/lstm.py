"""One LSTM layer with ELMo's projection and clips, over packed sequences."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from transformers.modeling_layers import GradientCheckpointingLayer

from .configuration_elmo import ElmoConfig
from .lstm_training import TrainingRecurrence

ROWS_AT_ONCE = 2048  # of input gates: 128 MiB at the original size

LayerState = tuple[Tensor, Tensor]  # hidden (batch, projection_size), cell (batch, cell_size)


def clip(x: Tensor, limit: float | None) -> Tensor:
    return x if limit is None else x.clamp(-limit, limit)


class Lstm(GradientCheckpointingLayer):
    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        self.size, self.cell_size = config.projection_size, config.cell_size
        projects = config.always_project or self.size < self.cell_size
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
        self, table: Tensor, index: Tensor, batch_sizes: list[int], state: LayerState | None
    ) -> tuple[Tensor, LayerState | None]:
        """Read the packed sequence `table[index]`, and give its outputs: (packed, size).

        The last state comes back only if a first one is given.
        """
        if state is None and self.trains_on_cpu(table):
            gates = self.input_gates(table, index)
            weights = self.recurrent.weight, self.projection.weight
            clips = self.cell_clip, self.projection_clip
            return TrainingRecurrence.apply(gates, *weights, batch_sizes, *clips), None

        hidden, cell = state or (
            table.new_zeros(batch_sizes[0], self.size),
            table.new_zeros(batch_sizes[0], self.cell_size),
        )
        outputs, ended = [], []
        steps = self.gates_by_step(table, index, batch_sizes)
        for gates, going_on in zip(steps, [*batch_sizes[1:], 0], strict=True):
            hidden, cell = self.step(gates, hidden[: len(gates)], cell[: len(gates)])
            outputs.append(hidden)
            if state is not None and going_on < len(gates):
                ended.append((hidden[going_on:], cell[going_on:]))
        if state is not None:
            hiddens, cells = zip(*reversed(ended), strict=True)
            state = torch.cat(hiddens), torch.cat(cells)
        return torch.cat(outputs), state

    def input_gates(self, table: Tensor, index: Tensor) -> Tensor:
        """`self.input(table[index])`, computed once for a row that recurs."""
        distinct, inverse = index.unique(return_inverse=True)
        if len(distinct) == len(index):
            return self.input(table.index_select(0, index))
        return self.input(table.index_select(0, distinct)).index_select(0, inverse)

    def gates_by_step(self, table: Tensor, index: Tensor, sizes: list[int]) -> Iterator[Tensor]:
        """Many steps at a time, for a tall product, but not all, since gates are wide."""
        steps = max(1, ROWS_AT_ONCE // sizes[0])
        blocks = [sizes[start : start + steps] for start in range(0, len(sizes), steps)]
        for block, rows in zip(blocks, index.split([sum(block) for block in blocks]), strict=True):
            yield from self.input_gates(table, rows).split(block)

    def trains_on_cpu(self, table: Tensor) -> bool:
        """Whether the hand-written backward applies. It reads the weights, so no adapter may."""
        return (
            torch.is_grad_enabled()
            and table.requires_grad
            and table.is_cpu
            and table.dtype in (torch.float32, torch.float64)
            and not torch.is_autocast_enabled("cpu")
            and type(self.recurrent) is type(self.projection) is nn.Linear
        )

"""One LSTM layer with ELMo's projection and clips, over packed sequences."""

import torch
from torch import Tensor, nn
from transformers.modeling_layers import GradientCheckpointingLayer

from .configuration_elmo import ElmoConfig
from .input_gates import gates_by_step, gates_in_place
from .lstm_inference import run_in_place
from .lstm_training import TrainingRecurrence
from .packing import Steps
from .products import infers_on_cpu, is_hooked, is_plain, prepared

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
        self, table: Tensor, index: Tensor, steps: Steps, state: LayerState | None
    ) -> tuple[Tensor, LayerState | None]:
        """Read the packed sequence `table[index]`, and give its outputs: (packed, size).

        The last state comes back only if a first one is given.
        """
        sizes, clips = steps.sizes, (self.cell_clip, self.projection_clip)
        if state is None and self.trains_on_cpu(table):
            distinct, inverse = index.unique(return_inverse=True)
            gates = self.input(table.index_select(0, distinct))
            weights = self.recurrent.weight, self.projection.weight
            return TrainingRecurrence.apply(gates, inverse, *weights, sizes, *clips), None

        hidden, cell = state or (table.new_zeros(sizes[0], n) for n in (self.size, self.cell_size))
        inputs = self.input, 4 * self.cell_size, table, index, sizes
        if self.infers_on_cpu(table, hidden, cell):
            products = prepared(self.recurrent), prepared(self.projection)
            input_gates = gates_in_place(*inputs)
            outputs, cell = run_in_place(*products, *clips, input_gates, steps, hidden, cell)
            return outputs, state and (steps.last(outputs.split(sizes)), cell)

        hiddens, cells = [], []
        for time, gates in enumerate(gates_by_step(*inputs)):
            hidden, cell = self.step(gates, steps.before(time, hidden), steps.before(time, cell))
            hiddens.append(hidden)
            if state is not None:
                cells.append(cell[steps.going_on(time) :].clone())
        return torch.cat(hiddens), state and (steps.last(hiddens), torch.cat(cells[::-1]))

    def infers_on_cpu(self, *inputs: Tensor) -> bool:
        """Whether the in-place steps apply. A hook or an adapter must see what `step` computes."""
        layers = self.input, self.recurrent, self.projection
        stock = all(isinstance(x, nn.Linear | nn.Identity) and not is_hooked(x) for x in layers)
        return stock and infers_on_cpu(*inputs, *self.parameters())

    def trains_on_cpu(self, table: Tensor) -> bool:
        """Whether the hand-written backward applies. It reads the weights, so no adapter may."""
        return (
            torch.is_grad_enabled()
            and table.requires_grad
            and table.is_cpu
            and table.dtype in (torch.float32, torch.float64)
            and not torch.is_autocast_enabled("cpu")
            and is_plain(self.recurrent)
            and is_plain(self.projection)
        )

"""One LSTM layer with ELMo's projection and clips, over packed sequences."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from transformers.modeling_layers import GradientCheckpointingLayer

from .configuration_elmo import ElmoConfig
from .lstm_inference import step_in_place
from .lstm_training import TrainingRecurrence
from .packing import Steps
from .products import infers_on_cpu, is_hooked, is_plain, prepared

GATES_AT_ONCE = 2**22  # 16 MiB: 256 rows at the original size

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

        step: Callable[..., LayerState] = self.step
        watched = any(map(is_hooked, self.children()))  # a hook must see what `step` computes
        if not watched and infers_on_cpu(table, *self.parameters(), *(state or ())):
            prepare = partial(prepared, like=table, rows=max(sizes), uses=len(sizes))
            step = partial(step_in_place, prepare(self.recurrent), prepare(self.projection), *clips)

        hidden, cell = state or (table.new_zeros(sizes[0], n) for n in (self.size, self.cell_size))
        outputs, ended = [], []
        input_gates = self.gates_by_step(table, index, sizes)
        for time, (size, going_on) in enumerate(pairwise([*sizes, 0])):
            hidden, cell = step(
                next(input_gates), steps.before(time, hidden), steps.before(time, cell)
            )
            outputs.append(hidden)
            if state is not None and going_on < size:
                ended.append((hidden[going_on:], cell[going_on:]))
        if state is not None:
            hiddens, cells = zip(*reversed(ended), strict=True)
            state = torch.cat(hiddens), torch.cat(cells)
        del step, input_gates  # and the memory that they hold
        return torch.cat(outputs), state

    def gates_by_step(self, table: Tensor, index: Tensor, sizes: list[int]) -> Iterator[Tensor]:
        """`self.input(table[index])`, step by step.

        Gates are wide, so few are held: those of the commonest words, which are computed once, and
        those of enough steps to make a tall product.
        """
        height = max(1, GATES_AT_ONCE // (4 * self.cell_size))
        blocks = _blocks(sizes, height)
        project = prepared(self.input, table, min(height, len(index)), len(blocks))
        counts = index.bincount(minlength=len(table))
        common = counts.topk(min(2 * height, int((counts > 1).sum()))).indices
        places = torch.full_like(counts, -1)
        places[common] = torch.arange(len(common), device=index.device)
        known = project(table.index_select(0, common)) if len(common) else None

        for block, rows in zip(blocks, index.split([sum(block) for block in blocks]), strict=True):
            if known is None:
                gates = project(table.index_select(0, rows))
            else:
                gates = known.index_select(0, places[rows].clamp(min=0))
                if len(rare := (places[rows] < 0).nonzero()[:, 0]):
                    gates.index_copy_(0, rare, project(table.index_select(0, rows[rare])))
            yield from gates.split(block)
            del gates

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


def _blocks(sizes: list[int], height: int) -> list[list[int]]:
    """Runs of steps that have at most `height` rows together, or else a step by itself."""
    blocks: list[list[int]] = []
    room = 0
    for size in sizes:
        if size > room:
            blocks.append([])
            room = height
        blocks[-1].append(size)
        room -= size
    return blocks

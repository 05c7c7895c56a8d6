"""Run an LSTM over packed rows, for the biLM and for the heads.

The input products are taken ahead of the steps, in blocks, since the gates are wide. The kernels
then run all the steps of a block in one call.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from elmo_hf.engines.packing import Steps, take_rows

from .buffers import buffer, padded_buffer
from .kernels import Block, Kernels, PreparedLstm

GATES_AT_ONCE = 3 * 2**20  # 12 MiB: 192 rows at the original size
MAX_HEIGHT = 384  # rows in a product, which more make no faster


def run_lstm(
    kernels: Kernels,
    lstm: PreparedLstm,
    table: Tensor,
    rows: np.ndarray,
    steps: Steps,
    state: Sequence[Tensor] = (),
) -> tuple[Tensor, Tensor]:
    """Read `table[rows]` from a state or from zeros. Return the outputs and the last cells."""
    most_rows = max(steps.sizes)
    outputs = buffer(len(rows), lstm.size)
    scratch = padded_buffer(most_rows, 5 * lstm.cell_size + lstm.size)
    hidden: Tensor | None = None
    cells = torch.zeros(most_rows, lstm.cell_size, dtype=torch.float32, device="cpu")
    if state:
        hidden, cells = state[0].contiguous(), cells.copy_(state[1])
    start = 0
    for block in _blocks(lstm, table, rows, steps):
        end = start + len(block.slots)
        kernels.recur(lstm, block, hidden, cells, outputs[start:end], scratch)
        start, hidden = end, outputs[end - block.sizes[-1] : end]
    return outputs, cells


def block_height(lstm: PreparedLstm) -> int:
    """Return the most rows whose input products are taken together."""
    return max(1, min(MAX_HEIGHT, GATES_AT_ONCE // (4 * lstm.cell_size)))


def _blocks(lstm: PreparedLstm, table: Tensor, rows: np.ndarray, steps: Steps) -> Iterator[Block]:
    """Yield the blocks in turn. Each overwrites the gates of the one before."""
    width, height = 4 * lstm.cell_size, block_height(lstm)
    if table.shape[0] <= min(height, len(rows) + 1):  # the closing boundary may go unread
        yield Block(lstm.input(table, padded_buffer(table.shape[0], width)), rows, *steps)
        return

    # The gates of the commonest words are computed once, and those of the others block by block.
    counts = np.bincount(rows)
    common = np.argsort(-counts)[: min(height, np.count_nonzero(counts > 1))]
    slot_of = np.full(len(counts), -1)
    slot_of[common] = range(len(common))
    slots = slot_of[rows]
    runs = _runs(steps.sizes, slots < 0, height)
    gates = padded_buffer(len(common) + min(len(rows), max(height, *steps.sizes)), width)
    lstm.input(take_rows(table, common), gates[: len(common)])
    start = 0
    for sizes in runs:
        end = start + sum(sizes)
        rare = start + np.flatnonzero(slots[start:end] < 0)
        slots[rare] = len(common) + np.arange(len(rare))
        lstm.input(take_rows(table, rows[rare]), gates[len(common) : len(common) + len(rare)])
        yield Block(gates, slots[start:end], sizes, steps.parents[start:end])
        start = end


def _runs(sizes: list[int], is_rare: np.ndarray, height: int) -> list[list[int]]:
    """Group the steps into runs of at most `height` rare rows. A larger step is a run by itself."""
    rare_counts = np.add.reduceat(is_rare, np.cumsum([0, *sizes[:-1]]), dtype=np.int64)
    runs: list[list[int]] = []
    room = -1
    for size, count in zip(sizes, rare_counts.tolist(), strict=True):
        if count > room:
            runs.append([])
            room = height
        runs[-1].append(size)
        room -= count
    return runs

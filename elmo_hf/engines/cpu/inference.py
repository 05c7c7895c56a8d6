"""Run the biLM without gradients: packed, in place, and with both directions at once."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from elmo_hf.engines.packing import HalfLayer, Packing, Steps, join, merge_prefixes
from elmo_hf.model.bilm import BACKWARD, FORWARD, BiLm, BiLmOutput, ElmoState, Sentences
from elmo_hf.model.lstm import Lstm

from . import int8
from .buffers import buffer, padded_buffer
from .input_gates import gates_by_step
from .kernels import Kernels, Product
from .threads import map_on_halves
from .words import encode_words, pool_by_lookup

COPIED_WORDS = 512  # at a time

HalfArrays = tuple[np.ndarray, np.ndarray]  # the table and rows of a `HalfLayer`, in NumPy


class DirectionOutput(NamedTuple):
    layers: list[HalfLayer]
    hiddens: list[Tensor]  # each LSTM's last state, if a first was given
    cells: list[Tensor]


class Inference:
    def __init__(self, bilm: BiLm, kernels: Kernels) -> None:
        self.bilm, self.kernels = bilm, kernels

    def encode_words(self, ids: Tensor) -> Tensor:
        encoder = self.bilm.word_encoder
        return encode_words(encoder, ids, self._linear, pool_by_lookup, map_on_halves)

    def read_sentences(
        self, sentences: Sentences, state: ElmoState | None, dropout: float
    ) -> BiLmOutput:
        forward, backward = self._start(sentences, state)
        layers = join(forward.layers, backward.layers)
        if state is None:
            return BiLmOutput(layers, None)
        hidden = torch.stack([*forward.hiddens, *backward.hiddens]).unflatten(0, (2, -1))
        cell = torch.stack([*forward.cells, *backward.cells]).unflatten(0, (2, -1))
        return BiLmOutput(layers, ElmoState(hidden, cell))

    @torch.inference_mode()
    def read_batches(self, batches: Iterable[Sentences], layers: slice) -> Iterator[np.ndarray]:
        """Yield each sentence's (layers, words, hidden_size), without its boundaries.

        The next batch is started before this one is waited for, so that no core stands idle.
        """
        running: deque[tuple[Iterator[DirectionOutput], list[int]]] = deque()
        for batch in batches:
            running.append((self._start(batch, None), batch.lengths.tolist()))
            if len(running) > 1:
                yield from _split_batch(*running.popleft(), layers)
        if running:
            yield from _split_batch(*running.popleft(), layers)

    def _start(self, sentences: Sentences, state: ElmoState | None) -> Iterator[DirectionOutput]:
        """Start both directions. Iterating over the result waits for them."""
        read = partial(self._read, sentences.vectors, Packing(sentences), state)
        if len(sentences.lengths) > 1:
            return map_on_halves(read, (FORWARD, BACKWARD))
        return map(read, (FORWARD, BACKWARD))

    def _read(
        self, vectors: Tensor, packing: Packing, state: ElmoState | None, direction: int
    ) -> DirectionOutput:
        rows, steps = packing.words(direction), Steps(packing.sizes)
        output_rows = torch.arange(len(rows))
        if state is None and packing.sizes[0] > 1:
            rows, steps, output_rows = merge_prefixes(rows, packing.sizes)
        output_rows = packing.unpack(direction, output_rows)  # (batch, words + 2)
        layers, hiddens, cells = [HalfLayer(vectors, packing.rows)], [], []
        for depth, lstm in enumerate(self.bilm.stack(direction)):
            below = layers[-1].table
            first = [x[direction, depth, packing.longest_first] for x in state or ()]
            output, cell = self._run(lstm, below, rows, steps, first)
            if state is not None:
                last = output_rows.amax(1)  # the row in which each sentence ends
                hiddens.append(output[last])
                cells.append(cell[packing.longest_first.argsort()])
            if depth > 0 and self.bilm.skip_connections:
                output.add_(below)
            layers.append(HalfLayer(output, output_rows))
            rows = torch.arange(len(output))
        return DirectionOutput(layers, hiddens, cells)

    def _run(
        self, lstm: Lstm, table: Tensor, rows: Tensor, steps: Steps, state: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """Run an LSTM over `table[rows]`. Return its (packed, size) outputs and its last cells."""
        recurrent, projection = self._product(lstm.recurrent), self._product(lstm.projection)
        width = 4 * lstm.cell_size
        input_gates = gates_by_step(self._product(lstm.input), width, table, rows, steps.sizes)
        outputs = buffer(len(rows), lstm.size)
        cells, spares = (padded_buffer(max(steps.sizes), lstm.cell_size) for _ in range(2))
        hidden: Tensor | None = None  # for a state of zeros, whose product is skipped
        if state:
            hidden, first_cell = state
            cells[: steps.sizes[0]] = first_cell
        else:
            cells[: steps.sizes[0]] = 0
        # Slicing at every step would slow a single sentence.
        views = {size: (cells[:size], spares[:size]) for size in set(steps.sizes)}
        for time, output in enumerate(outputs.split(steps.sizes)):
            gates = next(input_gates)
            cell, spare = views[steps.sizes[time]]
            if time < len(steps.parents):
                cell.copy_(torch.index_select(cells, 0, steps.parents[time], out=spare))
            if hidden is not None:
                recurrent(steps.before(time, hidden), gates, add=True)
            gated = self.kernels.advance_cell(gates, cell, spare, lstm.cell_clip)
            hidden = projection(gated, output)
            if lstm.projection_clip is not None:
                hidden.clamp_(-lstm.projection_clip, lstm.projection_clip)
        return outputs, cells

    def _product(self, layer: nn.Module) -> Product:
        if not isinstance(layer, nn.Linear):  # an absent projection
            return lambda x, out, add=False: out.copy_(x)
        if self.bilm.int8 and int8.is_exact(self.kernels):
            return int8.product(layer, self.kernels)
        return self.kernels.floats(layer.weight, layer.bias)

    def _linear(self, layer: nn.Module, x: Tensor) -> Tensor:
        width = getattr(layer, "out_features", x.shape[1])
        return self._product(layer)(x, x.new_empty(len(x), width))


def _split_batch(
    directions: Iterator[DirectionOutput], lengths: list[int], layers: slice
) -> Iterator[np.ndarray]:
    """Wait for a batch, and yield each sentence's (layers, words, hidden_size)."""
    # NumPy copies without waking torch's other threads, which would then spin a while.
    halves = ([(x.numpy(), y.numpy()) for x, y in output.layers[layers]] for output in directions)
    arrays = list(zip(*halves, strict=True))
    for row, length in enumerate(lengths):
        # The last sentence frees each layer as it is copied, so that a long one is not held twice.
        is_last = row == len(lengths) - 1
        yield _gather(arrays if is_last else arrays.copy(), row, length - 2)


def _gather(layers: list[tuple[HalfArrays, ...]], sentence: int, words: int) -> np.ndarray:
    """Copy one sentence into an array of (layers, words, hidden_size). This empties `layers`."""
    table, _ = layers[-1][FORWARD]
    size = table.shape[1]
    array = np.empty((len(layers), words, 2 * size), dtype=np.float32)
    for depth in reversed(range(len(layers))):
        for direction, (table, rows) in enumerate(layers.pop()):
            word_rows = rows[sentence, 1 : 1 + words]
            half = array[depth, :, direction * size : (direction + 1) * size]
            for start in range(0, words, COPIED_WORDS):
                block = slice(start, start + COPIED_WORDS)
                half[block] = table[word_rows[block]]
    return array

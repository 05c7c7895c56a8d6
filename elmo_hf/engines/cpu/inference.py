"""The biLM without gradients: packed, in place, and with both directions at once."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from elmo_hf.engines.packing import Packing, Part, Steps, join, merge_beginnings
from elmo_hf.model.bilm import BACKWARD, FORWARD, BiLm, BiLmOutput, ElmoState, Sentences
from elmo_hf.model.lstm import Lstm

from . import int8
from .buffers import buffer, padded_buffer
from .input_gates import gates_by_step
from .kernels import Kernels, Product
from .threads import map_on_halves
from .words import encode_words, pool_by_lookup

COPIED_WORDS = 512  # at a time

Half = tuple[np.ndarray, np.ndarray]  # a `Part` in NumPy


class OneWay(NamedTuple):
    layers: list[Part]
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
        """These layers of each sentence in turn, without boundaries: (layers, words, hidden_size)

        The next batch is started before this one is waited for, so that no core stands idle.
        """
        started = ((self._start(batch, None), batch.lengths.tolist()) for batch in batches)
        waiting = list(islice(started, 1))
        while waiting:
            waiting += islice(started, 1)
            readings, lengths = waiting.pop(0)
            # NumPy copies without waking torch's other threads, which would then spin a while.
            halves = ([(x.numpy(), y.numpy()) for x, y in one.layers[layers]] for one in readings)
            arrays = list(zip(*halves, strict=True))
            for row, length in enumerate(lengths):
                # The last sentence lets go of each layer in turn, so a long one is not held twice.
                yield _gather(arrays if row == len(lengths) - 1 else arrays.copy(), row, length - 2)

    def _start(self, sentences: Sentences, state: ElmoState | None) -> Iterator[OneWay]:
        """Set both directions going. Taking their results waits for them."""
        read = partial(self._read, sentences.vectors, Packing(sentences), state)
        if len(sentences.lengths) > 1:
            return map_on_halves(read, (FORWARD, BACKWARD))
        return map(read, (FORWARD, BACKWARD))

    def _read(
        self, vectors: Tensor, packing: Packing, state: ElmoState | None, direction: int
    ) -> OneWay:
        rows, steps = packing.words(direction), Steps(packing.sizes)
        places = torch.arange(len(rows))
        if state is None and packing.sizes[0] > 1:
            rows, steps, places = merge_beginnings(rows, packing.sizes)
        places = packing.unpack(direction, places)
        parts, hiddens, cells = [Part(vectors, packing.rows)], [], []
        for depth, lstm in enumerate(self.bilm.stack(direction)):
            below = parts[-1].table
            first = [x[direction, depth, packing.longest_first] for x in state or ()]
            output, cell = self._run(lstm, below, rows, steps, first)
            if state is not None:
                last = places.amax(1)  # the row in which each sentence ends
                hiddens.append(output[last])
                cells.append(cell[packing.longest_first.argsort()])
            if depth > 0 and self.bilm.skip_connections:
                output.add_(below)
            parts.append(Part(output, places))
            rows = torch.arange(len(output))
        return OneWay(parts, hiddens, cells)

    def _run(
        self, lstm: Lstm, table: Tensor, rows: Tensor, steps: Steps, state: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """`Lstm.forward` over `table[rows]`: (packed, size), and each row's last cell."""
        recurrent, projection = self._product(lstm.recurrent), self._product(lstm.projection)
        width = 4 * lstm.cell_size
        input_gates = gates_by_step(self._product(lstm.input), width, table, rows, steps.sizes)
        outputs = buffer(len(rows), lstm.size)
        cells, spares = (padded_buffer(max(steps.sizes), lstm.cell_size) for _ in range(2))
        hidden, cells[: steps.sizes[0]] = state or (None, 0)
        views = {size: (cells[:size], spares[:size]) for size in set(steps.sizes)}
        for time, output in enumerate(outputs.split(steps.sizes)):
            gates, (cell, spare) = next(input_gates), views[steps.sizes[time]]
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


def _gather(layers: list[tuple[Half, ...]], sentence: int, words: int) -> np.ndarray:
    """(layers, words, hidden_size), from each half's table and rows. It empties `layers`."""
    size = layers[0][0][0].shape[1]
    array = np.empty((len(layers), words, 2 * size), dtype=np.float32)
    while layers:
        for direction, (table, rows) in enumerate(layers.pop()):
            own = rows[sentence, 1 : 1 + words]
            half = array[len(layers), :, direction * size : (direction + 1) * size]
            for start in range(0, words, COPIED_WORDS):
                half[start : start + COPIED_WORDS] = table[own[start : start + COPIED_WORDS]]
    return array

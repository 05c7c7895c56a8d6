"""Run the biLM without gradients: packed, in place, and with both directions at once."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from elmo_hf.engines.packing import HalfLayer, Packing, Steps, join, merge_prefixes, take_rows
from elmo_hf.model.bilm import BACKWARD, FORWARD, BiLm, BiLmOutput, ElmoState, Sentences
from elmo_hf.model.lstm import Lstm

from . import int8
from .kernels import Kernels, PreparedLstm, Product
from .recurrence import block_height, run_lstm
from .threads import map_on_halves
from .words import Spell, encode_words

COPIED_WORDS = 512  # at a time

HalfArrays = tuple[np.ndarray, np.ndarray]  # the table and rows of a `HalfLayer`, in NumPy


class DirectionOutput(NamedTuple):
    layers: list[HalfLayer]
    hiddens: list[Tensor]  # each LSTM's last state, if a first was given
    cells: list[Tensor]


class Inference:
    """This engine is made once for a biLM, and serves while a `Snapshot` of that one matches."""

    def __init__(self, bilm: BiLm, kernels: Kernels) -> None:
        self.kernels, self.encoder, self.skips = kernels, bilm.word_encoder, bilm.skip_connections
        self.products: dict[nn.Module, Product] = {
            layer: int8.product(kernels, layer.weight, layer.bias, bilm.int8)
            for layer in bilm.modules()
            if isinstance(layer, nn.Linear)
        }
        self.spell: Spell | None = None
        if self.encoder.reads_characters:
            self.spell = kernels.word_speller(self.encoder, self.products)
        self.stacks = [[self._prepare(x) for x in bilm.stack(way)] for way in (FORWARD, BACKWARD)]
        self.read_sentence = kernels.sentence_reader(self.stacks, self.skips)

    def encode_words(self, ids: Tensor) -> Tensor:
        return encode_words(self.encoder, ids, self.spell, self._linear, map_on_halves)

    def read_sentences(
        self, sentences: Sentences, state: ElmoState | None, dropout: float
    ) -> BiLmOutput:
        if state is None and self.reads_alone(*sentences.rows.shape):
            vectors, rows, _, closed = sentences
            return BiLmOutput(self.read_alone(vectors, rows.numpy(), closed), None)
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
            if not running and self.reads_alone(*batch.rows.shape):
                alone = self.read_alone(batch.vectors, batch.rows.numpy(), batch.closed)
                yield alone.numpy()[0, 1:-1, layers].swapaxes(0, 1).copy()
                continue
            running.append((self._start(batch, None), batch.lengths.tolist()))
            if len(running) > 1:
                yield from _split_batch(*running.popleft(), layers)
        if running:
            yield from _split_batch(*running.popleft(), layers)

    def reads_alone(self, batch: int, words: int) -> bool:
        """Tell whether a batch of this shape is one short sentence, which needs no packing."""
        return batch == 1 and words <= block_height(self.stacks[FORWARD][0])

    def read_alone(self, vectors: Tensor, rows: np.ndarray, closed: bool) -> Tensor:
        """Give the layers of the sentence `vectors[rows]`, as (1, words, L + 1, hidden_size)."""
        words, depth, size = rows.size, len(self.stacks[FORWARD]), vectors.shape[1]
        # Both halves of every layer begin as the word's vector, which layer 0 keeps.
        layers = take_rows(vectors, rows.repeat(2 * (depth + 1))).view(1, words, -1)
        self.read_sentence(layers.narrow(2, 0, size), layers, words if closed else words - 1)
        return layers.view(1, words, depth + 1, -1)

    def _start(self, sentences: Sentences, state: ElmoState | None) -> Iterator[DirectionOutput]:
        """Start both directions. Iterating over the result waits for them."""
        packing = Packing(sentences.lengths, sentences.rows.shape[1], sentences.closed)
        mapper = map_on_halves if packing.sizes[0] > 1 else map
        return mapper(partial(self._read, sentences, packing, state), (FORWARD, BACKWARD))

    def _read(
        self, sentences: Sentences, packing: Packing, state: ElmoState | None, direction: int
    ) -> DirectionOutput:
        rows, steps, tree_rows = packing.pack(direction, sentences.rows), Steps(packing.sizes), None
        if state is None and packing.sizes[0] > 1:
            rows, steps, tree_rows = merge_prefixes(rows, packing.sizes)
        output_rows = packing.unpack(direction, tree_rows)  # (batch, words + 2)
        layers, hiddens, cells = [HalfLayer(sentences.vectors, sentences.rows.numpy())], [], []
        for depth, lstm in enumerate(self.stacks[direction]):
            below = layers[-1].table
            first = [take_rows(x[direction, depth], packing.longest_first) for x in state or ()]
            output, cell = run_lstm(self.kernels, lstm, below, rows, steps, first)
            if state is not None:
                hiddens.append(take_rows(output, output_rows.max(1)))  # where each sentence ends
                cells.append(take_rows(cell, packing.longest_first.argsort()))
            if depth > 0 and self.skips:
                output.add_(below)
            layers.append(HalfLayer(output, output_rows))
            rows = np.arange(len(rows))
        return DirectionOutput(layers, hiddens, cells)

    def _prepare(self, lstm: Lstm) -> PreparedLstm:
        return PreparedLstm(
            self.products[lstm.input],
            self.products[lstm.recurrent],
            self.products.get(lstm.projection),
            lstm.size,
            lstm.cell_size,
            candidate=1,
            forget=2,
            forget_bias=1.0,
            cell_clip=lstm.cell_clip,
            projection_clip=lstm.projection_clip,
        )

    def _linear(self, layer: nn.Module, x: Tensor) -> Tensor:
        if not isinstance(layer, nn.Linear):  # an absent projection
            return x
        return self.products[layer](x, x.new_empty(x.shape[0], layer.out_features))


def _split_batch(
    directions: Iterator[DirectionOutput], lengths: list[int], layers: slice
) -> Iterator[np.ndarray]:
    """Wait for a batch, and yield each sentence's (layers, words, hidden_size)."""
    # NumPy copies without waking torch's other threads, which would then spin a while.
    halves = ([(x.numpy(), rows) for x, rows in output.layers[layers]] for output in directions)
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

"""These kernels for CPU inference use torch's operators. `native` has faster ones."""

import threading
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.backends import mkl
from torch.nn import functional as F

from elmo_hf.engines.torch_internals import fbgemm_product, has_vnni, onednn_product
from elmo_hf.model.bilm import FORWARD
from elmo_hf.model.features import CharacterFeatures
from elmo_hf.model.word_encoder import WordEncoder

from .words import Spell, pool_by_lookup, read_characters

MIN_STREAMED_WEIGHTS = 2**21  # a smaller matrix is always multiplied whole
STREAMS = 8  # parts of a large matrix that are read side by side
STREAMED_ROWS = 12  # of input, at most, for which that is faster
LEVELS, ZERO = 127, 128  # of an integer product's inputs
FBGEMM_ROWS, ONEDNN_ROWS = 36, 192  # at once: more would leave the cache
_WARNINGS_LOCK = threading.Lock()  # threads that change the filters at once leave them changed

# `product(x, out)` writes `x @ weight.T + bias` to `out`. With `add=True`, those below add to it.
Product = Callable[..., Tensor]
# `read(x, out, steps)` takes `steps` words of `x`, (1, words, inputs), from either end. It writes
# both directions of each layer in turn to the last columns of `out`, (1, words, any).
ReadSentence = Callable[[Tensor, Tensor, int], Tensor]


class PreparedLstm(NamedTuple):
    """The kernels take any LSTM in this form. Its first gate writes, and its last one reads."""

    input: Product
    recurrent: Product
    projection: Product | None
    size: int
    cell_size: int
    candidate: int  # the place of this gate among the four
    forget: int
    gain: float = 1.0  # by which all the gates are multiplied
    forget_bias: float = 0.0
    cell_clip: float | None = None
    projection_clip: float | None = None


class Block(NamedTuple):
    """A block is a run of steps, whose packed rows have the input products `gates[slots]`."""

    gates: Tensor
    slots: np.ndarray
    sizes: list[int]  # these two are as in `Steps`
    parents: np.ndarray


class Kernels:
    def floats(self, weight: Tensor, bias: Tensor | None) -> Product:
        """Return the product with a float matrix. It keeps no copy, so none can go stale."""
        weight = weight.detach()
        columns, streams = weight.T, None
        # For few rows MKL's plain product first copies the weight. In narrow tiles it does not,
        # and memory delivers more when it is read in several far places at once.
        if (
            weight.numel() >= MIN_STREAMED_WEIGHTS
            and not len(weight) % STREAMS
            and mkl.is_available()
        ):
            streams = weight.unflatten(0, (STREAMS, -1)).permute(1, 2, 0)

        def product(x: Tensor, out: Tensor, add: bool = False) -> Tensor:
            if streams is None or x.shape[0] > STREAMED_ROWS:
                out.addmm_(x, columns, beta=1 if add else 0)
            else:
                parts = x.expand(len(streams), -1, -1).bmm(streams).permute(1, 2, 0)
                target = out.unflatten(1, (STREAMS, -1))
                if add:
                    target.add_(parts)
                else:
                    target.copy_(parts)
            return out if bias is None else out.add_(bias)

        return product

    def integers(self, levels: Tensor, steps: Tensor, bias: Tensor | None) -> Product:
        """Return the product with a copy of `levels * steps[:, None]`.

        Each row of the input is rounded to 8 bits by its own scale, so its batch does not matter.
        """
        for_few_rows = _fbgemm(levels, steps)
        for_many_rows, height = for_few_rows, FBGEMM_ROWS
        if has_vnni():
            for_many_rows, height = _onednn(levels, steps), ONEDNN_ROWS

        def product(x: Tensor, out: Tensor, add: bool = False) -> Tensor:
            if x.shape[0] > height:
                for rows, part in zip(x.split(height), out.split(height), strict=True):
                    product(rows, part, add)
                return out
            scale = x.abs().amax(1, keepdim=True).clamp_(min=1e-30)
            multiply = for_few_rows if x.shape[0] <= FBGEMM_ROWS else for_many_rows
            scaled = multiply(x / scale)
            out = out.addcmul_(scaled, scale) if add else torch.mul(scaled, scale, out=out)
            return out if bias is None else out.add_(bias)

        return product

    def word_speller(self, encoder: WordEncoder, products: Mapping[nn.Module, Product]) -> Spell:
        """Return a function that computes all that a word encoder reads from characters."""

        def linear(layer: nn.Module, x: Tensor) -> Tensor:
            return products[layer](x, torch.empty_like(x))

        return partial(read_characters, encoder, pool_by_lookup, linear)

    def feature_speller(self, features: CharacterFeatures) -> Spell | None:
        """Return a faster `CharacterFeatures.forward`, if there is one."""
        return None

    def sentence_reader(self, stacks: list[list[PreparedLstm]], skips: bool) -> ReadSentence:
        """Return a function that runs the forward and the backward stack over one sentence."""

        def read(x: Tensor, out: Tensor, steps: int) -> Tensor:
            depth, size = len(stacks[FORWARD]), stacks[FORWARD][0].size
            layers = out[0, :, -2 * depth * size :].unflatten(1, (depth, 2, size))
            order = torch.arange(x.shape[1])
            for direction, words in enumerate([order[:steps], order.flip(0)[:steps]]):
                below = x[0].index_select(0, words)
                for level, lstm in enumerate(stacks[direction]):
                    output = _read_rows(lstm, below)
                    below = output.add_(below) if skips and level > 0 else output
                    layers[:, level, direction].index_copy_(0, words, below)
            return out

        return read

    def recur(
        self,
        lstm: PreparedLstm,
        block: Block,
        hidden: Tensor | None,
        cells: Tensor,
        out: Tensor,
        scratch: Tensor,
    ) -> None:
        """Take the steps of a block from `hidden`, or from zeros. Update `cells`, and fill `out`.

        `cells` and `scratch` have the rows of the largest step, and `scratch` has the width
        5 * cell_size + size.
        """
        advance = {
            rows: _cell_step(lstm, cells[:rows], scratch[:rows]) for rows in set(block.sizes)
        }
        slots = torch.from_numpy(block.slots).split(block.sizes)
        if hidden is None:
            hidden = out.new_zeros(block.sizes[0], lstm.size)
        start = 0
        for rows, index, output in zip(block.sizes, slots, out.split(block.sizes), strict=True):
            if start < len(block.parents):
                parents = torch.from_numpy(block.parents[start : start + rows])
                hidden = hidden.index_select(0, parents)
                cells[:rows] = cells.index_select(0, parents)
            elif hidden.shape[0] > rows:
                hidden = hidden[:rows]
            gates, step = advance[rows]
            torch.index_select(block.gates, 0, index, out=gates)
            hidden = step(hidden, output)
            start += rows


def _read_rows(lstm: PreparedLstm, x: Tensor) -> Tensor:
    """Read the rows of `x` in order, from zeros."""
    given = lstm.input(x, x.new_empty(len(x), 4 * lstm.cell_size))
    outputs, hidden = x.new_empty(len(x), lstm.size), x.new_zeros(1, lstm.size)
    cell, scratch = x.new_zeros(1, lstm.cell_size), x.new_empty(1, 5 * lstm.cell_size + lstm.size)
    gates, step = _cell_step(lstm, cell, scratch)
    for row, output in zip(given.split(1), outputs.split(1), strict=True):
        gates.copy_(row)
        hidden = step(hidden, output)
    return outputs


def _cell_step(
    lstm: PreparedLstm, cell: Tensor, scratch: Tensor
) -> tuple[Tensor, Callable[[Tensor, Tensor], Tensor]]:
    """Return the place for a step's input products, and `Lstm.step` for that number of rows.

    Every slice is taken here, since slicing at each step would slow a single sentence.
    """
    gates, spare, _ = scratch.split([4 * lstm.cell_size, lstm.cell_size, lstm.size], dim=1)
    parts = gates.chunk(4, dim=1)
    write, candidate, forget, read = parts[0], parts[lstm.candidate], parts[lstm.forget], parts[3]
    # A Python number would be made into a tensor at every use.
    gain, forget_bias = cell.new_tensor([lstm.gain, lstm.forget_bias])

    def step(hidden: Tensor, out: Tensor) -> Tensor:
        lstm.recurrent(hidden, gates, add=True)
        if lstm.gain != 1:
            gates.mul_(gain)
        if lstm.forget_bias:
            forget.add_(forget_bias)
        # tanh(x) = 2 sigmoid(2x) - 1, and torch's sigmoid is three times as fast as its tanh.
        candidate.add_(candidate)
        gates.sigmoid_()
        cell.mul_(forget).addcmul_(write, candidate, value=2).sub_(write)
        _clip(cell, lstm.cell_clip)
        gated = spare if lstm.projection else out
        torch.add(cell, cell, out=gated).sigmoid_()
        torch.addcmul(read, gated, read, value=-2, out=gated).neg_()
        if lstm.projection:
            _clip(lstm.projection(gated, out), lstm.projection_clip)
        return out

    return gates, step


def _clip(x: Tensor, limit: float | None) -> None:
    if limit is not None:
        x.clamp_(-limit, limit)


def _fbgemm(levels: Tensor, steps: Tensor) -> Callable[[Tensor], Tensor]:
    with _WARNINGS_LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*deprecated")  # `is_exact` notices a removal
        kernel = fbgemm_product(levels, steps)
    return lambda x: kernel(x, 1 / LEVELS, ZERO)


def _onednn(levels: Tensor, steps: Tensor) -> Callable[[Tensor], Tensor]:
    kernel = onednn_product(levels, steps)

    def multiply(x: Tensor) -> Tensor:
        # Adding 2**23 rounds a float, and leaves the integer in its lowest byte.
        inputs = (x * LEVELS).add_(2.0**23 + ZERO).view(torch.int32).to(torch.uint8)
        inputs = F.pad(inputs, (0, 0, 0, -len(x) % 16))  # oneDNN keeps memory for each height
        return kernel(inputs, 1 / LEVELS, ZERO)[: len(x)]

    return multiply


PORTABLE = Kernels()

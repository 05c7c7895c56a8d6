"""Without gradients, a head's BiLSTM runs packed, on the same kernels as the biLM."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from elmo_hf.engines.packing import Packing
from elmo_hf.model.bilm import BACKWARD, FORWARD, Sentences
from elmo_hf.model.bilstm import BiLstm, OneWayLstm

from . import int8
from .buffers import buffer, padded_buffer
from .input_gates import gates_by_step
from .kernels import Kernels, Product
from .threads import map_on_halves


class Products(NamedTuple):
    input: Product
    recurrent: Product


class TaskInference:
    def __init__(self, bilstm: BiLstm, kernels: Kernels) -> None:
        self.bilstm, self.kernels = bilstm, kernels

    def __call__(self, x: Tensor, lengths: Tensor) -> Tensor:
        """Compute `BiLstm.forward`: (batch, words, input_size) -> (batch, words, 2 * size)"""
        table = x.flatten(0, 1)
        rows = torch.arange(len(table)).view(x.shape[:2])
        read = partial(self._read, table, Packing(Sentences(table, rows, lengths, closed=True)))
        mapper = map_on_halves if len(x) > 1 else map
        directions = list(mapper(read, (FORWARD, BACKWARD)))
        return torch.cat(directions, dim=1).unflatten(0, x.shape[:2])

    def _read(self, table: Tensor, packing: Packing, direction: int) -> Tensor:
        lstm = self.bilstm.backward_lstm if direction == BACKWARD else self.bilstm.forward_lstm
        products, size = self._products(lstm), lstm.hidden_size
        rows, sizes = packing.words(direction), packing.sizes
        outputs = buffer(len(rows), size)
        cells, hidden = padded_buffer(sizes[0], size).zero_(), None
        input_gates = gates_by_step(products.input, 4 * size, table, rows, sizes)
        for gates, output in zip(input_gates, outputs.split(sizes), strict=True):
            if hidden is not None:
                products.recurrent(hidden[: len(gates)], gates, add=True)
            hidden = self.kernels.advance_cell(gates, cells[: len(gates)], output, None)
        return outputs.index_select(0, packing.unpack(direction, torch.arange(len(rows))).flatten())

    def _products(self, lstm: OneWayLstm) -> Products:
        kernels = self.kernels
        if not (self.bilstm.int8 and int8.is_exact(kernels)):
            weight, recurrent, bias = _in_elmos_layout(lstm)
            return Products(kernels.floats(weight, bias), kernels.floats(recurrent, None))
        settings = kernels, lstm.gain
        return int8.cached_copy(lstm, lstm.parameters(), settings, lambda: _rounded(lstm, kernels))


def _rounded(lstm: OneWayLstm, kernels: Kernels) -> Products:
    *weights, bias = _in_elmos_layout(lstm)
    input_product, recurrent_product = (kernels.integers(*int8.rounded(x)) for x in weights)
    return Products(partial(input_product, bias), partial(recurrent_product, None))


@torch.no_grad()
def _in_elmos_layout(lstm: OneWayLstm) -> tuple[Tensor, Tensor, Tensor]:
    """Return both matrices and the bias for ELMo's cell, which orders its gates otherwise."""

    def reordered(x: Tensor) -> Tensor:
        write, forget, candidate, read = x.chunk(4)
        return torch.cat([write, candidate, forget, read]).mul_(lstm.gain)

    bias = reordered(lstm.bias_ih_l0 + lstm.bias_hh_l0)
    _, _, forget, _ = bias.chunk(4)
    forget.sub_(1)  # ELMo's cell adds 1 to this gate
    return reordered(lstm.weight_ih_l0), reordered(lstm.weight_hh_l0), bias

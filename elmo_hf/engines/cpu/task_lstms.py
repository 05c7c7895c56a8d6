"""Without gradients, a head's BiLSTM runs on the same kernels as the biLM."""

from torch import Tensor

from elmo_hf.engines.packing import HalfLayer, Packing, Steps, join
from elmo_hf.model.bilm import BACKWARD, FORWARD
from elmo_hf.model.bilstm import BiLstm, OneWayLstm

from . import int8
from .kernels import Kernels, PreparedLstm
from .recurrence import block_height, run_lstm
from .threads import map_on_halves


class BiLstmInference:
    def __init__(self, bilstm: BiLstm, kernels: Kernels) -> None:
        self.kernels = kernels
        lstms = bilstm.forward_lstm, bilstm.backward_lstm
        self.lstms = forward, backward = [_prepare(x, kernels, bilstm.int8) for x in lstms]
        self.read_sentence = kernels.sentence_reader([[forward], [backward]], skips=False)
        self.size, self.block_height = 2 * forward.size, block_height(forward)

    def __call__(self, x: Tensor, lengths: Tensor) -> Tensor:
        """Compute `BiLstm.forward`: (batch, words, input_size) -> (batch, words, 2 * size)"""
        batch, words, _ = x.shape
        if words <= self.block_height and lengths.tolist() == [words]:
            return self.read_sentence(x, x.new_empty(1, words, self.size), words)
        table, packing = x.flatten(0, 1), Packing(lengths, words)

        def read(direction: int) -> HalfLayer:
            rows, steps = packing.positions[direction], Steps(packing.sizes)
            outputs, _ = run_lstm(self.kernels, self.lstms[direction], table, rows, steps)
            return HalfLayer(outputs, packing.unpack(direction))

        mapper = map_on_halves if batch > 1 else map
        forward, backward = mapper(read, (FORWARD, BACKWARD))
        return join([forward], [backward]).squeeze(2)


def _prepare(lstm: OneWayLstm, kernels: Kernels, may_round: bool) -> PreparedLstm:
    return PreparedLstm(
        int8.product(kernels, lstm.weight_ih_l0, lstm.bias_ih_l0, may_round),
        int8.product(kernels, lstm.weight_hh_l0, lstm.bias_hh_l0, may_round),
        projection=None,
        size=lstm.hidden_size,
        cell_size=lstm.hidden_size,
        candidate=2,
        forget=1,
        gain=lstm.gain,
    )

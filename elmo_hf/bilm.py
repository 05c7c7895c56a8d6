"""The bidirectional language model: a word encoder under two separate stacks of LSTMs."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .characters import spell_boundaries
from .configuration_elmo import ElmoConfig
from .inputs import required
from .lstm import Lstm
from .packing import Packing, Steps, distinct_rows, merge_beginnings
from .products import infers_on_cpu
from .word_encoder import Seen, WordEncoder


class ElmoState(NamedTuple):
    """What the LSTMs hold after a sentence. Direction 0 is forward and 1 is backward."""

    hidden: Tensor  # (2, num_hidden_layers, batch, projection_size)
    cell: Tensor  # (2, num_hidden_layers, batch, cell_size)


class BiLm(nn.Module):
    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        self.skip_connections = config.skip_connections
        self.boundary_ids = [[config.begin_sentence_id], [config.end_sentence_id]]
        self.word_encoder = WordEncoder(config)
        self.forward_layers = nn.ModuleList(Lstm(config) for _ in range(config.num_hidden_layers))
        self.backward_layers = nn.ModuleList(Lstm(config) for _ in range(config.num_hidden_layers))

    @torch.compiler.disable  # its loops follow the data, and would be compiled anew for each batch
    def forward(
        self,
        char_ids: Tensor,
        vocab_ids: Tensor | None,
        packing: Packing,
        state: ElmoState | None = None,
        dropout: float = 0.0,
        seen: Seen | None = None,
    ) -> tuple[list[Tensor], ElmoState | None]:
        """The L+1 layers, each (flat, hidden_size), and the last state if a first one is given."""
        boundaries = char_ids.new_tensor(spell_boundaries(char_ids.shape[-1]))
        spellings = torch.cat([boundaries, char_ids[packing.mask]])
        if self.word_encoder.words is not None:
            words = required(vocab_ids, "vocab_ids")[packing.mask][:, None]
            words = torch.cat([char_ids.new_tensor(self.boundary_ids), words.long()])
            spellings = torch.cat([words, spellings], dim=1)
        distinct, index = distinct_rows(spellings)
        index = packing.flatten(index[2:], begin=index[0], end=index[1])  # (flat,) into distinct
        encoded = self.word_encoder(distinct, seen)  # (distinct, projection_size)

        alike = state is None and not dropout and len(char_ids) > 1
        merges = alike and infers_on_cpu(encoded, *self.parameters())
        layers = [encoded.new_zeros(packing.size, 2, encoded.shape[1]) for _ in self.forward_layers]
        last_states = []
        for direction, stack in enumerate([self.forward_layers, self.backward_layers]):
            order = packing.reading_orders[direction]
            inputs, rows, steps, places = encoded, index[order], Steps(packing.batch_sizes), None
            if merges:
                rows, steps, places = merge_beginnings(rows, steps.sizes)
            for depth, lstm in enumerate(stack):
                first = state and tuple(x[direction, depth, packing.longest_first] for x in state)
                output, last = lstm(F.dropout(inputs, dropout), rows, steps, first)
                if depth > 0 and self.skip_connections:
                    output = output + inputs
                inputs, rows = output, torch.arange(len(rows), device=rows.device)
                packed = output if places is None else output.index_select(0, places)
                layers[depth][:, direction].index_copy_(0, order, packed.to(encoded.dtype))
                last_states.append(last)

        if state is not None:
            rows = packing.longest_first.argsort()
            parts = zip(*last_states, strict=True)
            state = ElmoState(*(torch.stack(x)[:, rows].unflatten(0, (2, -1)) for x in parts))
        words = encoded.index_select(0, index.repeat_interleave(2))
        return [layer.view(packing.size, -1) for layer in (words, *layers)], state

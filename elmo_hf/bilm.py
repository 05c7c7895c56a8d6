"""The bidirectional language model: a word encoder under two separate stacks of LSTMs."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .characters import spell_boundaries
from .configuration_elmo import ElmoConfig
from .inputs import required
from .lstm import LayerState, Lstm
from .packing import Packing, Steps, distinct_rows, merge_beginnings
from .products import infers_on_cpu, is_hooked
from .threads import Map, map_on_halves
from .word_encoder import WordEncoder


class ElmoState(NamedTuple):
    """What the LSTMs hold after a sentence. Direction 0 is forward and 1 is backward."""

    hidden: Tensor  # (2, num_hidden_layers, batch, projection_size)
    cell: Tensor  # (2, num_hidden_layers, batch, cell_size)


class Part(NamedTuple):
    """One direction's half of a layer: `table[rows]`, which is large and so is not yet gathered."""

    table: Tensor  # (any, projection_size)
    rows: Tensor  # (flat,)


Layer = tuple[Part, ...]
Reading = tuple[list[Layer], ElmoState | None]  # the last state only if a first one was given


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
    ) -> Reading:
        encoded, words = self.encode(char_ids, vocab_ids, packing.mask)
        return self.start(encoded, words, packing, state, dropout)()

    def encode(
        self, char_ids: Tensor, vocab_ids: Tensor | None, mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """A vector for each distinct word; and the rows of the boundaries, then of each word."""
        boundaries = char_ids.new_tensor(spell_boundaries(char_ids.shape[-1]))
        spellings = torch.cat([boundaries, char_ids[mask]])
        if self.word_encoder.words is not None:
            words = required(vocab_ids, "vocab_ids")[mask][:, None]
            words = torch.cat([char_ids.new_tensor(self.boundary_ids), words.long()])
            spellings = torch.cat([words, spellings], dim=1)
        distinct, index = distinct_rows(spellings)
        return self.word_encoder(distinct, map_on_halves if self.infers_on_cpu() else map), index

    def start(
        self,
        encoded: Tensor,
        words: Tensor,
        packing: Packing,
        state: ElmoState | None = None,
        dropout: float = 0.0,
    ) -> Callable[[], Reading]:
        """Set the LSTMs going on what `encode` gave, and give a function that waits for them."""
        index = packing.flatten(words[2:], begin=words[0], end=words[1])
        fast = self.infers_on_cpu(*(state or ())) and not dropout
        bulk = fast and len(packing.mask) > 1
        spread: Map = map_on_halves if bulk else map

        def read(direction: int) -> tuple[list[Part], list[LayerState | None]]:
            order = packing.reading_orders[direction]
            inputs, rows, steps = encoded, index[order], Steps(packing.batch_sizes)
            places = torch.arange(len(order), device=order.device)
            if bulk and state is None:
                rows, steps, places = merge_beginnings(rows, steps.sizes)
            # A closing boundary that was not read gets the first row: nothing depends on it.
            places = order.new_zeros(packing.size).index_copy_(0, order, places)
            parts, last_states = [], []
            for depth, lstm in enumerate([self.forward_layers, self.backward_layers][direction]):
                first = state and tuple(x[direction, depth, packing.longest_first] for x in state)
                output, last = lstm(F.dropout(inputs, dropout), rows, steps, first)
                if depth > 0 and self.skip_connections:
                    output = output.add_(inputs) if fast else output + inputs
                inputs, rows = output, torch.arange(len(rows), device=rows.device)
                parts.append(Part(output.to(encoded.dtype), places))
                last_states.append(last)
            return parts, last_states

        directions = spread(read, (0, 1))

        def finish() -> Reading:
            parts, last_states = zip(*directions, strict=True)
            layers = [(Part(encoded, index),) * 2, *zip(*parts, strict=True)]
            if state is None:
                return layers, None
            rows = packing.longest_first.argsort()
            both = zip(*last_states[0], *last_states[1], strict=True)
            return layers, ElmoState(*(torch.stack(x)[:, rows].unflatten(0, (2, -1)) for x in both))

        return finish

    def infers_on_cpu(self, *inputs: Tensor) -> bool:
        """Whether work may be done in place and in other threads. A hook would notice either."""
        hooked = any(map(is_hooked, self.modules()))
        return not hooked and infers_on_cpu(*self.parameters(), *inputs)


def flatten(layer: Layer) -> Tensor:
    """(flat, hidden_size)"""
    return torch.cat([table.index_select(0, rows) for table, rows in layer], dim=1)

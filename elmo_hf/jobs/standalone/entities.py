"""This module writes `EntityFinder.tag` as ONNX operators, for one sentence."""

from itertools import product

import numpy as np
from onnx import TensorProto
from torch import Tensor

from elmo_hf.conversion.onnx_graph import Graph
from elmo_hf.model.label_schemes import OUTSIDE, marks_entities
from elmo_hf.tasks.spans import type_of
from elmo_hf.tasks.tagging.addresses import is_name
from elmo_hf.tasks.tagging.confidence import continuations
from elmo_hf.tasks.tagging.schemes import in_scheme_of

NEVER = -1e30  # a log score that is finite, so that no difference is NaN
END = [2**31]  # of a slice that goes on to the end


class EntityWriter:
    """A label's number is its place in `labels`, whose last entry also stands for the edges."""

    def __init__(self, g: Graph, names: list[str], transitions: Tensor) -> None:
        self.g, self.names, self.labels = g, names, [*names, OUTSIDE]
        self.continues = continuations(self.labels)  # (labels + 1, labels + 1)
        self.transitions = transitions.detach().double().numpy()  # so that long sums stay precise

    def write(self, logits: str, emissions: str) -> None:
        """Add the inputs and the outputs of a tagger, from its scores of (words, labels)."""
        g = self.g
        offsets = g.input("offsets", TensorProto.INT64, ["words", 2])
        addresses = g.input("addresses", TensorProto.INT64, ["addresses", 2])
        path = g.ArgMax(logits, axis=1, keepdims=0)
        joins = self._of_neighbours(self.continues, path)  # (words + 1,): at each gap and edge
        if marks_entities(self.names):
            path, joins = self._outside_addresses(path, joins, offsets, addresses)

        is_inside = self._is_inside(path)
        firsts = g.Squeeze(g.NonZero(g.And(is_inside, g.Not(self._before(joins)))), [0])
        lasts = g.Squeeze(g.NonZero(g.And(is_inside, g.Not(self._after(joins)))), [0])
        starts, ends = g.Split(offsets, axis=1, num_outputs=2, outputs=2)
        spans = g.Concat(g.Gather(starts, firsts), g.Gather(ends, lasts), axis=1)
        types = np.array([type_of(label) for label in self.labels], dtype=object)
        scores = self._probabilities(emissions, path, firsts, lasts)
        g.output("labels", path, TensorProto.INT64, ["words"])
        g.output("spans", spans, TensorProto.INT64, ["entities", 2])
        g.output("types", g.Gather(types, g.Gather(path, firsts)), TensorProto.STRING, ["entities"])
        g.output("scores", scores, TensorProto.DOUBLE, ["entities"])

    def _outside_addresses(
        self, path: str, joins: str, offsets: str, addresses: str
    ) -> tuple[str, str]:
        """Write `outside_addresses`, and label the sentence anew if that has cut anything."""
        g = self.g
        starts, ends = g.Split(g.Transpose(offsets), num_outputs=2, outputs=2)
        address_starts, address_ends = g.Split(addresses, axis=1, num_outputs=2, outputs=2)
        touches = g.And(g.Less(starts, address_ends), g.Greater(ends, address_starts))
        touches_before = self._before(g.Pad(touches, [0, 1, 0, 0]), axis=1)  # (addresses, words)
        has_break = g.And(g.And(touches, touches_before), g.Not(self._before(joins)))
        is_a_name = g.Gather(np.array([is_name(type_of(x)) for x in self.labels]), path)
        cuts = g.And(touches, g.Or(g.Unsqueeze(self._any(has_break, 1), [1]), is_a_name))
        is_cut = g.And(self._any(cuts, 0), self._is_inside(path))  # (words,)

        is_kept = g.Pad(g.Not(is_cut), [1, 1])
        joins = g.And(joins, g.And(self._before(is_kept), self._after(is_kept)))
        joined = g.Cast(joins, to=TensorProto.INT64)
        places = g.Add(g.Mul(self._before(joined), 2), self._after(joined))
        respelled = self._at(self._labels_by_place(), path, places)
        relabelled = g.Where(is_cut, self.labels.index(OUTSIDE), respelled)
        return g.Where(self._any(is_cut, 0), relabelled, path), joins

    def _labels_by_place(self) -> np.ndarray:
        """Tabulate each label's spelling for a word that is alone, first, last or in the middle."""
        table = np.repeat(np.arange(len(self.labels))[:, None], 4, axis=1)
        for number, label in enumerate(self.labels):
            first, later = f"B-{type_of(label)}", f"I-{type_of(label)}"
            for place, (before, after) in enumerate(product([0, 1], repeat=2)):
                entity = [first, *[later] * (before + after)]
                spelled = in_scheme_of(self.names, entity)[before]
                if spelled in self.names:
                    table[number, place] = self.names.index(spelled)
        return table

    def _probabilities(self, emissions: str, path: str, firsts: str, lasts: str) -> str:
        """Write `probability` for every entity at once."""
        g, size = self.g, len(self.names)
        emissions = g.Cast(emissions, to=TensorProto.DOUBLE)
        words = g.Pad(emissions, [0, 0, 0, 1], np.array(NEVER))
        edge = np.array([[NEVER] * size + [0.0]])
        scores = g.Concat(edge, words, edge, axis=0)  # (words + 2, labels + 1)
        forward = self._sweep(scores, self.transitions)
        backward = self._reverse(self._sweep(self._reverse(scores), self.transitions.T))
        every_path = g.Gather(g.Gather(forward, -1), size)

        # These are the ways to arrive at a word's label, and to leave it, that extend no entity.
        breaks = np.where(self.continues, NEVER, self.transitions)
        arriving = g.Add(g.Slice(forward, [0], [-2]), g.Gather(breaks.T, path))
        leaving = g.Add(g.Slice(backward, [2], END), g.Gather(breaks, path))
        arriving, leaving = (g.ReduceLogSumExp(x, [1], keepdims=0) for x in (arriving, leaving))

        with_outside = g.Pad(emissions, [0, 0, 0, 1])  # for a tagger that has no O of its own
        own = g.Squeeze(g.GatherElements(with_outside, g.Unsqueeze(path, [1]), axis=1), [1])
        moves = self._before(self._of_neighbours(self.transitions, path))
        so_far = g.CumSum(g.Add(own, moves), 0)  # (words,): the score of the path up to each
        opening = g.Gather(g.Sub(g.Add(arriving, own), so_far), firsts)
        closing = g.Gather(g.Add(so_far, leaving), lasts)
        return g.Min(g.Exp(g.Sub(g.Add(opening, closing), every_path)), np.array(1.0))

    def _sweep(self, scores: str, transitions: np.ndarray) -> str:
        def step(g: Graph, arriving: str, row: str) -> list[str]:
            total = g.Add(arriving, row)
            return [g.ReduceLogSumExp(g.Add(total, transitions.T), [1], keepdims=0), total]

        return self.g.scan(step, [self.g.constant(np.zeros(len(transitions)))], [scores])

    def _of_neighbours(self, table: np.ndarray, path: str) -> str:
        """Look up each two labels that follow each other, with the edges, as (words + 1,)."""
        padded = self.g.Pad(path, [1, 1], len(self.names))
        return self._at(table, self._before(padded), self._after(padded))

    def _at(self, table: np.ndarray, rows: str, columns: str) -> str:
        return self.g.Gather(table.ravel(), self.g.Add(self.g.Mul(rows, table.shape[1]), columns))

    def _is_inside(self, path: str) -> str:
        return self.g.Gather(np.array([label != OUTSIDE for label in self.labels]), path)

    def _any(self, x: str, axis: int) -> str:
        counts = self.g.ReduceSum(self.g.Cast(x, to=TensorProto.INT64), [axis], keepdims=0)
        return self.g.Greater(counts, 0)

    def _before(self, gaps: str, axis: int = 0) -> str:
        return self.g.Slice(gaps, [0], [-1], [axis])

    def _after(self, gaps: str) -> str:
        return self.g.Slice(gaps, [1], END)

    def _reverse(self, x: str) -> str:
        return self.g.Slice(x, [-1], [-(2**31)], [0], [-1])

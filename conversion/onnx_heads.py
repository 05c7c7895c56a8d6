"""This module writes the heads of a tagger, a classifier and a sentence encoder in ONNX."""

from collections.abc import Iterable
from typing import cast

import onnx
import torch
from torch import Tensor, nn

from elmo_hf.model import crf
from elmo_hf.model.bag import SCALE, Bag
from elmo_hf.model.bilstm import BiLstm, BiLstmStack
from elmo_hf.model.branch import LEEWAY, Branch
from elmo_hf.model.characters import FILL
from elmo_hf.model.features import CharacterFeatures, Features
from elmo_hf.model.modeling_elmo import (
    ElmoForSequenceClassification,
    ElmoForSimilarity,
    ElmoForTokenClassification,
    ElmoModel,
)
from elmo_hf.model.padding import MASKED
from elmo_hf.model.pooler import Pooler
from elmo_hf.model.pooling import PART_WORDS, AttentionPooling

from .onnx_encoder import FLOAT, EncoderWriter, linear
from .onnx_graph import Graph
from .onnx_ngrams import ngram_scores


def tagger_graph(
    model: ElmoForTokenClassification, with_emissions: bool = False
) -> onnx.GraphProto:
    head, writer = model.classifier, HeadWriter(model.config)
    features, _ = writer.features(head.features, model.elmo)
    states = writer.lstms(head.lstms, features)
    logits = linear(writer.g, head.output, states)
    for branch in cast(Iterable[Branch], head.branches):
        logits = writer.branch(branch, writer.g.Concat(features, states, axis=2), logits)
    outputs = {"logits": logits, "emissions": logits} if with_emissions else {"logits": logits}
    if head.crf is not None:
        transitions = head.crf.constrained(model.config.constraining_labels)
        outputs["logits"] = writer.decode(transitions, logits)
    return writer.finish_words(outputs, len(model.config.label_names))


def classifier_graph(model: ElmoForSequenceClassification) -> onnx.GraphProto:
    """Write `ClassificationHead.forward`, and then `Bag.forward`."""
    head, writer = model.score, HeadWriter(model.config, pairs=True)
    g = writer.g
    features, vectors = writer.features(head.features, model.elmo)
    x = g.Transpose(writer.lstms(head.lstms, features), perm=[1, 0, 2])  # (texts, words, size)
    present = g.Transpose(g.Less(writer.times(features), writer.lengths))  # (texts, words)

    rows = g.Range(0, g.Gather(g.Shape(x), 0), 1)
    firsts, seconds = g.Split(rows, num_outputs=2, outputs=2)
    partners = g.Concat(seconds, firsts, axis=0)
    others = g.Where(g.Greater(g.Gather(writer.lengths, partners), 0), partners, rows)
    if head.attention is not None:
        by_text = g.Transpose(features, perm=[1, 0, 2])
        pooled = writer.attend(head.attention, x, by_text, present, others)
    elif head.options.pooling == "max":
        pooled = writer.max_pool(x, present)
    else:
        total = g.ReduceSum(g.Where(g.Unsqueeze(present, [2]), x, 0.0), [1], keepdims=0)
        pooled = g.Div(total, g.Unsqueeze(g.Cast(g.Max(writer.lengths, 1), to=FLOAT), [1]))

    logits = linear(g, head.output, writer.side_by_side(pooled))
    if model.bag is not None:
        logits = writer.bag(model.bag, logits, vectors)
    return writer.finish({"logits": logits}, ["batch", len(model.config.label_names)])


def similarity_graph(model: ElmoForSimilarity) -> onnx.GraphProto:
    writer = HeadWriter(model.config)
    _, vectors = writer.pooler(cast(Pooler, model.elmo.pooler), writer.bilm(model.elmo.bilm))
    return writer.finish({"pooler_output": vectors}, ["batch", model.config.pooler_size])


class HeadWriter(EncoderWriter):
    def features(self, features: Features, elmo: ElmoModel) -> tuple[str, str | None]:
        """Write the words' features, and the texts' vectors if the model keeps a pooler."""
        g, parts, vectors = self.g, [], None
        if features.marks is not None:
            raise ValueError("this model reads marks, which the export has no input for")
        if self.config.use_elmo:
            layers = self.bilm(elmo.bilm)
            parts.append(g.Slice(self.mix(elmo.scalar_mix, layers), [1], [-1]))
            if elmo.pooler is not None:
                rows, vectors = self.pooler(elmo.pooler, layers)
                parts.append(rows)
        if features.characters is not None:
            if features.has_own_alphabet:
                spelled = g.Slice(self.input("feature_ids", ["features"]), [1], [2**31], [2])
            else:
                spelled = g.Where(g.Equal(self.char_ids, FILL), 0, self.char_ids)
            parts.append(self.characters(features.characters, spelled))
        if features.words is not None:
            parts.append(self.word_rows(features.words.layer))
        return g.Concat(*parts, axis=2), vectors

    def word_rows(self, table: nn.Embedding) -> str:
        ids = self.g.Gather(self.input("feature_ids", ["features"]), 0, axis=2)
        return self.g.Gather(table.weight, ids)

    def pooler(self, pooler: Pooler, layers: list[str]) -> tuple[str, str]:
        """Write the words' rows in its table, and `Pooler.forward`."""
        g, rows = self.g, self.word_rows(pooler.words)
        contexts = [g.Slice(x, [1], [-1]) for x in layers[len(layers) - pooler.layers :]]
        hidden = g.Relu(linear(g, pooler.hidden, g.Concat(rows, *contexts, axis=2)))
        outputs, sizes = linear(g, pooler.output, hidden), [1, self.config.pooler_size]
        weights, corrections = g.Split(outputs, sizes, axis=2, outputs=2)
        terms = g.Mul(g.Softplus(weights), g.Add(rows, corrections))
        total = g.ReduceSum(g.Where(self.is_word(rows), terms, 0.0), [0], keepdims=0)
        return rows, self.unit(g.Add(total, pooler.start))

    def bag(self, bag: Bag, network: str, vectors: str | None) -> str:
        g, width = self.g, self.config.max_characters_per_token
        char_ids = g.Where(self.is_word(self.char_ids), self.char_ids, 0)
        logits = g.Add(ngram_scores(g, char_ids, width, bag.idf, bag.ngram_weights), bag.bias)
        if vectors is not None:
            logits = g.Add(logits, g.MatMul(self.side_by_side(vectors), bag.vector_weights))
        return g.Add(g.Mul(network, bag.shares[0]), g.Mul(logits, SCALE * bag.shares[1]))

    def side_by_side(self, pooled: str) -> str:
        g = self.g
        u, v = g.Split(pooled, num_outputs=2, outputs=2)
        _, second_lengths = g.Split(self.lengths, num_outputs=2, outputs=2)
        comparison = g.Concat(v, g.Abs(g.Sub(u, v)), g.Mul(u, v), axis=1)
        is_pair = g.Unsqueeze(g.Greater(second_lengths, 0), [1])
        return g.Concat(u, g.Where(is_pair, comparison, 0.0), axis=1)

    def is_word(self, x: str) -> str:
        """Tell the words of x from its padding, as (words, batch, 1)."""
        return self.g.Unsqueeze(self.g.Less(self.times(x), self.lengths), [2])

    def unit(self, x: str) -> str:
        return self.g.Div(x, self.g.Max(self.g.ReduceL2(x, [-1]), 1e-12))

    def lstms(self, stack: BiLstmStack, x: str) -> str:
        for layer in cast(Iterable[BiLstm], stack.layers):
            forward = self.plain_lstm(layer.forward_lstm, x)
            backward = self.plain_lstm(layer.backward_lstm, self.reverse(x, self.lengths))
            x = self.g.Concat(forward, self.reverse(backward, self.lengths), axis=2)
        return x

    def branch(self, branch: Branch, x: str, scores: str) -> str:
        """Write `Branch.forward`."""
        g, outputs = self.g, linear(self.g, branch.output, self.lstms(branch.lstms, x))
        if branch.adapted:
            places = torch.eye(branch.known)[branch.adapted]  # (adapted, known)
            changes = g.MatMul(g.Slice(outputs, [0], [len(branch.adapted)], [2]), places)
            changed = g.Add(scores, changes)
            before, after = (g.Gather(y, branch.trained, axis=2) for y in (scores, changed))
            scores = self.shield(changed, branch.known, branch.trained, before, after)
        if not branch.added:
            return scores
        sources = g.Gather(scores, branch.sources, axis=2)
        leads = g.Slice(outputs, [len(branch.adapted)], [2**31], [2])
        added = g.Add(g.ReduceMax(sources, [2]), leads)
        after = g.Concat(sources, added, axis=2)
        scores = self.shield(scores, branch.known, branch.sources, sources, after)
        return g.Concat(scores, added, axis=2)

    def shield(self, scores: str, size: int, group: list[int], before: str, after: str) -> str:
        g = self.g
        moved = g.Sub(g.ReduceLogSumExp(after, [2]), g.ReduceLogSumExp(before, [2]))
        is_outside = [float(label not in group) for label in range(size)]
        return g.Add(scores, g.Mul(g.Shrink(moved, lambd=LEEWAY, bias=LEEWAY), is_outside))

    def attend(
        self, attention: AttentionPooling, x: str, features: str, present: str, others: str
    ) -> str:
        """Write `AttentionPooling.forward`, from (texts, words, ...)."""
        g = self.g
        directions = self.unit(features)
        rows = g.Range(0, g.Gather(g.Shape(x), 0), 1)
        # The two sides are aligned apart, or a long text would pad its short partner.
        sides = g.Split(rows, num_outputs=2, outputs=2)
        aligned = [self.align(x, directions, texts, g.Gather(others, texts)) for texts in sides]
        sizes = [attention.compare.out_features, 1]
        match, likeness = g.Split(g.Concat(*aligned, axis=0), sizes, axis=2, outputs=2)
        joined = g.Concat(x, match, g.Sub(x, match), g.Mul(x, match), likeness, axis=2)
        compared = g.Relu(linear(g, attention.compare, joined))

        scores = g.Transpose(linear(g, attention.weigh, compared), perm=[0, 2, 1])
        weighted = g.MatMul(self.masked_softmax(scores, g.Unsqueeze(present, [1])), compared)
        return g.Concat(g.Squeeze(weighted, [1]), self.max_pool(compared, present), axis=1)

    def align(self, x: str, directions: str, texts: str, partners: str) -> str:
        """Write `_align_part_by_part` for some rows of x, as (texts, words, size + 1)."""
        g = self.g
        lengths, other_lengths = g.Gather(self.lengths, texts), g.Gather(self.lengths, partners)
        counts = g.Max(g.Div(g.Add(g.Min(lengths, other_lengths), PART_WORDS - 1), PART_WORDS), 1)
        places, _ = self.parts(lengths, counts)
        other_places, is_word = self.parts(other_lengths, counts)

        def in_parts(y: str, rows: str, places: str) -> str:  # (texts, parts, words, size)
            return g.GatherND(g.Gather(y, rows), g.Unsqueeze(places, [3]), batch_dims=1)

        def with_others(y: str) -> str:  # (texts, parts, words, other words)
            other = g.Transpose(in_parts(y, partners, other_places), perm=[0, 1, 3, 2])
            return g.MatMul(in_parts(y, texts, places), other)

        alike = g.Sub(g.Mul(with_others(directions), 10.0), 5.0)
        weights = self.masked_softmax(g.Add(alike, with_others(x)), g.Unsqueeze(is_word, [2]))
        match = g.MatMul(weights, in_parts(x, partners, other_places))
        aligned = g.Concat(match, g.ReduceSum(g.Mul(weights, alike), [3]), axis=3)

        # Each word is found again by its part and its place in that. Padding takes the last word's.
        lengths, counts = g.Unsqueeze(g.Max(lengths, 1), [1]), g.Unsqueeze(counts, [1])
        words = g.Min(g.Range(0, g.Gather(g.Shape(x), 1), 1), g.Sub(lengths, 1))
        part = g.Div(g.Mul(words, counts), lengths)
        place = g.Sub(words, self.start_of(part, lengths, counts))
        index = g.Concat(g.Unsqueeze(part, [2]), g.Unsqueeze(place, [2]), axis=2)
        return g.GatherND(aligned, index, batch_dims=1)

    def parts(self, lengths: str, counts: str) -> tuple[str, str]:
        """Give the places of each text's parts, as (texts, parts, words), and which hold words."""
        g = self.g
        numbers = g.Unsqueeze(g.Range(0, g.ReduceMax(counts, keepdims=0), 1), [1])
        lengths, counts = g.Unsqueeze(lengths, [1, 2]), g.Unsqueeze(counts, [1, 2])
        starts = self.start_of(numbers, lengths, counts)
        ends = g.Min(self.start_of(g.Add(numbers, 1), lengths, counts), lengths)
        widest = g.Max(g.ReduceMax(g.Sub(ends, starts), keepdims=0), 1)
        places = g.Add(starts, g.Range(0, widest, 1))
        return g.Min(places, lengths), g.Less(places, ends)

    def start_of(self, part: str, lengths: str, counts: str) -> str:
        """Round part * lengths / counts up."""
        g = self.g
        return g.Div(g.Add(g.Mul(part, lengths), g.Sub(counts, 1)), counts)

    def masked_softmax(self, scores: str, visible: str) -> str:
        g = self.g
        return g.Where(visible, g.Softmax(g.Where(visible, scores, MASKED), axis=-1), 0.0)

    def max_pool(self, x: str, present: str) -> str:
        g = self.g
        maxima = g.ReduceMax(g.Where(g.Unsqueeze(present, [2]), x, -torch.inf), [1], keepdims=0)
        return g.Where(g.Unsqueeze(g.Greater(self.lengths, 0), [1]), maxima, 0.0)

    def characters(self, features: CharacterFeatures, ids: str) -> str:
        g, maxima = self.g, []
        flat = g.Pad(g.Flatten(ids, axis=2), [0, 0, 0, max(features.widths)])
        x = g.Transpose(g.Gather(features.characters.weight, flat), perm=[0, 2, 1])
        for width, layer in zip(features.widths, features.convolutions, strict=True):
            inside = g.Unsqueeze(g.Greater(g.Slice(flat, [width - 1], [2**31], [1]), 0), [1])
            windows = g.Where(inside, g.Relu(g.Conv(x, layer.weight, layer.bias)), 0.0)
            maxima.append(g.ReduceMax(windows, [2], keepdims=0))
        return g.Reshape(g.Concat(*maxima, axis=1), g.Concat(g.Shape(ids, end=2), [-1], axis=0))

    def plain_lstm(self, lstm: nn.LSTM, x: str) -> str:
        def gates(name: str) -> Tensor:
            write, forget, candidate, read = lstm.get_parameter(name).chunk(4)
            return torch.cat([write, read, forget, candidate])[None]

        bias = torch.cat([gates("bias_ih_l0"), gates("bias_hh_l0")], dim=1)
        weights = gates("weight_ih_l0"), gates("weight_hh_l0"), bias
        return self.g.Squeeze(self.g.LSTM(x, *weights, hidden_size=lstm.hidden_size), [1])

    def decode(self, transitions: Tensor, emissions: str) -> str:
        """Write `best_path_logits`."""
        g, size = self.g, len(transitions) - 1

        def sweep(x: str, moves: Tensor) -> str:
            def step(g: Graph, arriving: str, emission: str) -> list[str]:
                score = g.Add(arriving, emission)
                score = g.Sub(score, g.ReduceMax(score, [1]))
                onward = g.Add(g.Unsqueeze(score, [2]), moves[:-1, :-1])
                return [g.ReduceMax(onward, [1], keepdims=0), score]

            return g.scan(step, [g.Add(self.zeros(size), moves[-1, :-1])], [x])

        def step_back(g: Graph, following: str, score: str) -> list[str]:
            best = g.ArgMax(
                g.Add(score, g.Gather(transitions.T[:, :-1], following)), axis=1, keepdims=0
            )
            return [best, best]

        forward = sweep(emissions, transitions)
        backward = sweep(self.reverse(emissions, self.lengths), transitions.T)
        through = g.Sub(g.Add(forward, self.reverse(backward, self.lengths)), emissions)
        logits = g.Clip(g.Sub(through, g.ReduceMax(through, [2])), crf.LOWEST, -crf.MARGIN)
        edge = g.Expand(size, g.Shape(self.lengths))
        path = g.scan(step_back, [edge], [self.reverse(forward, self.lengths)])
        path = self.reverse(g.Unsqueeze(path, [2]), self.lengths)
        return g.Where(g.Equal(path, list(range(size))), 0.0, logits)

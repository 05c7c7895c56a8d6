"""A standalone graph takes the words of one text, spells them, and gives the task's result."""

from collections.abc import Callable
from typing import cast

import torch
from onnx import GraphProto, TensorProto

from elmo_hf.conversion.onnx_graph import Graph
from elmo_hf.conversion.onnx_heads import classifier_graph, similarity_graph, tagger_graph
from elmo_hf.model.modeling_elmo import (
    ElmoForSequenceClassification,
    ElmoForSimilarity,
    ElmoForTokenClassification,
    ElmoTaskModel,
)
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.tasks.texts.data import problem_type_of
from elmo_hf.tasks.texts.labels import MULTIPLE, REGRESSION

from .entities import EntityWriter
from .spelling import Speller


def tagging(model: ElmoTaskModel, tokenizer: ElmoTokenizer) -> GraphProto:
    tagger, names = cast(ElmoForTokenClassification, model), model.config.label_names
    g = _from_words(tagger_graph(tagger, with_emissions=True), tokenizer)
    transitions = torch.zeros(len(names) + 1, len(names) + 1)
    if tagger.classifier.crf is not None:
        transitions = tagger.classifier.crf.constrained(model.config.constraining_labels)
    EntityWriter(g, names, transitions).write(g.Gather("logits", 0), g.Gather("emissions", 0))
    return g.proto()


def classification(model: ElmoTaskModel, tokenizer: ElmoTokenizer) -> GraphProto:
    kind, size = problem_type_of(model.config), len(model.config.label_names)
    if kind == REGRESSION and size > 1:
        raise ValueError("this model gives several numbers: export it as onnx")
    g = _from_words(classifier_graph(cast(ElmoForSequenceClassification, model)), tokenizer)
    logits = g.Gather("logits", 0)
    if kind == REGRESSION:
        g.output("score", g.Gather(logits, 0), TensorProto.FLOAT, [])
        return g.proto()
    shares = g.Sigmoid(logits) if kind == MULTIPLE else g.Softmax(logits)
    g.output("probabilities", shares, TensorProto.FLOAT, [size])
    if kind == MULTIPLE:
        applying = g.Squeeze(g.NonZero(g.Greater(shares, 0.5)), [0])
        g.output("labels", applying, TensorProto.INT64, ["applying"])
    return g.proto()


def similarity(model: ElmoTaskModel, tokenizer: ElmoTokenizer) -> GraphProto:
    g = _from_words(similarity_graph(cast(ElmoForSimilarity, model)), tokenizer)
    g.output("vector", g.Gather("pooler_output", 0), TensorProto.FLOAT, [model.config.pooler_size])
    return g.proto()


GRAPHS: dict[str, Callable[[ElmoTaskModel, ElmoTokenizer], GraphProto]] = {  # by task
    "tagging": tagging,
    "classification": classification,
    "similarity": similarity,
}


def _from_words(model: GraphProto, tokenizer: ElmoTokenizer) -> Graph:
    """Begin a graph that feeds the model a batch of one. Its outputs keep their names."""
    g = Graph(prefix="s")
    speller = Speller(g, tokenizer)
    columns = {
        "char_ids": speller.char_ids,
        "vocab_ids": speller.vocab_ids,
        "feature_ids": speller.feature_ids,
        "token_type_ids": lambda: g.input("sides", TensorProto.INT64, ["words"]),
    }
    for needed in model.input:
        g.rename(g.Unsqueeze(columns[needed.name](), [0]), needed.name)
    g.include(model)
    return g

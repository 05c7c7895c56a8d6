"""This module exports an encoder, a tagger or a classifier to ONNX, for any batch and length."""

from pathlib import Path

import onnx

from elmo_hf.io.atomic import staged
from elmo_hf.model.modeling_elmo import (
    ElmoForSequenceClassification,
    ElmoForSimilarity,
    ElmoForTokenClassification,
    ElmoModel,
)
from elmo_hf.runtime.loading import Model, load_config, load_model

from .onnx_encoder import encoder_graph
from .onnx_graph import save_graph
from .onnx_heads import classifier_graph, similarity_graph, tagger_graph


def export_onnx(name: str | Path, out: Path) -> None:
    with staged(out, reads=[name]) as partial:
        save_graph(_graph(name), partial)


def _graph(name: str | Path) -> onnx.GraphProto:
    task = load_config(name).task
    if task is None:
        return encoder_graph(_load(ElmoModel, name))
    if task in ElmoForTokenClassification.tasks:
        return tagger_graph(_load(ElmoForTokenClassification, name))
    if task in ElmoForSequenceClassification.tasks:
        return classifier_graph(_load(ElmoForSequenceClassification, name))
    if task in ElmoForSimilarity.tasks:
        return similarity_graph(_load(ElmoForSimilarity, name))
    raise ValueError(f"{name} is for {task}: only encoders, taggers and classifiers are exported")


def _load(cls: type[Model], name: str | Path) -> Model:
    model, _ = load_model(cls, name)
    model.set_gain(1)  # the graphs take the parameters as they are
    return model

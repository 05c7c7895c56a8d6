"""This module reads the head of an AllenNLP `bidaf`: features, highways, attention and BiLSTMs."""

import torch
from torch import Tensor

from elmo_hf.model.modeling_elmo import ElmoForQuestionAnswering

from .allennlp_head import HeadReader
from .checkpoint import Checkpoint, Tensors
from .options import MAX_DEPTH, Options


def add_bidaf(result: Checkpoint, archive: Options, model: Options, tensors: Tensors) -> None:
    reader = HeadReader(result, archive, tensors, ElmoForQuestionAnswering)
    model.require("mask_lstms", True, default=True)
    columns = reader.features("_text_field_embedder", model.section("text_field_embedder"))
    highways = model.get("num_highway_layers", int)
    if not 0 <= highways <= MAX_DEPTH:
        raise model.error("num_highway_layers", f"cannot be {highways}")
    for index in range(highways):
        _read_highway(reader, index, columns)

    def read_stack(name: str, ours: str, inputs: Tensor, single: bool) -> tuple[int, int]:
        options = model.section(name)
        if single:
            options.require("num_layers", 1, default=1)
        return reader.lstms(f"_{name}", ours, options, inputs)

    _, size = read_stack("phrase_layer", "phrase_lstms", columns, single=True)
    for name in ("modeling_layer", "span_end_encoder"):
        model.section(name).require("hidden_size", size)
    width = 2 * size
    layers, _ = read_stack("modeling_layer", "modeling_lstms", torch.arange(4 * width), False)
    read_stack("span_end_encoder", "end_lstms", torch.arange(7 * width), single=True)
    _read_similarity(reader, model, width)
    for edge in ("start", "end"):
        reader.affine(f"_span_{edge}_predictor._module", f"{edge}_output", 1, 5 * width)

    reader.values.update(
        classifier_dropout=model.get("dropout", int | float, 0.2),
        task_highway_layers=highways,
        task_lstm_layers=layers,
        task_lstm_size=size,
        null_answer=False,
        passage_carries_state=True,
    )
    model.finish("ddp_accelerator initializer regularizer")
    reader.finish("AllenNLP bidaf")


def _read_highway(reader: HeadReader, index: int, columns: Tensor) -> None:
    size = len(columns)
    layer = reader.tensors.take_affine(f"_highway_layer._module._layers.{index}", 2 * size, size)
    layer["weight"] = layer["weight"][:, columns]
    for kind, tensor in layer.items():
        transform, gate = tensor.chunk(2)
        reader.put(f"highways.{index}.transform.{kind}", transform[columns])
        reader.put(f"highways.{index}.gate.{kind}", -gate[columns])  # theirs keeps the input


def _read_similarity(reader: HeadReader, model: Options, width: int) -> None:
    name = "similarity_function" if "similarity_function" in model.values else "matrix_attention"
    options = model.section(name)
    options.require("type", "linear")
    options.require("combination", "x,y,x*y")
    options.finish("tensor_1_dim tensor_2_dim")
    # Before version 1.0 the weights lie one module further down.
    prefix = "_matrix_attention" + ("" if name == "matrix_attention" else "._similarity_function")
    weight = reader.tensors.take(f"{prefix}._weight_vector", (3 * width,))
    reader.put("similarity.weight", weight.view(3, width))
    reader.tensors.discard([f"{prefix}._bias"])  # it is the same for every pair of words

"""What an AllenNLP `crf_tagger` has above its ELMo: features, BiLSTMs and a CRF."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from elmo_hf import ElmoForTokenClassification
from elmo_hf.characters import numbered
from elmo_hf.crf import allowed_transitions, as_iob2

from .checkpoint import Checkpoint, Tensors
from .options import MAX_DEPTH, Options, make_config
from .tables import read_table

UNKNOWN = "@@UNKNOWN@@"
EMBEDDERS = ["elmo_token_embedder", "character_encoding", "embedding"]  # in our order
_TABLE_OPTIONS = "embedding_dim num_embeddings padding_index pretrained_file sparse trainable"
_MODEL_OPTIONS = """calculate_span_f1 constrain_crf_decoding constraint_type ddp_accelerator
    include_start_end_transitions initializer label_encoding regularizer top_k verbose_metrics"""


def add_tagger(
    result: Checkpoint, archive: Options, model: Options, tensors: Tensors, vocabulary: Path
) -> None:
    reader = _Reader(result, tensors, vocabulary)
    embedders, encoder = model.section("text_field_embedder"), model.section("encoder")
    namespace = model.get("label_namespace", str, "labels")
    reader.values["classifier_dropout"] = model.get("dropout", int | float, 0)
    model.require("ignore_loss_on_o_tags", False, default=False)
    model.finish(_MODEL_OPTIONS)

    indexers = archive.section("dataset_reader").section("token_indexers", {})
    size = reader.lstms(encoder, reader.embedders(embedders, indexers))
    reader.crf(model, reader.entries(namespace), size)
    base = {**result.config.to_diff_dict(), **reader.values}
    base.pop("model_type")
    result.config, result.model_class = (
        make_config(archive.path, **base),
        ElmoForTokenClassification,
    )
    result.kind = "AllenNLP crf_tagger"


class _Reader:
    """Gathers the head's options in `values`, and its weights and tables in the checkpoint."""

    def __init__(self, result: Checkpoint, tensors: Tensors, vocabulary: Path) -> None:
        self.result, self.tensors, self.vocabulary = result, tensors, vocabulary
        self.values: dict[str, Any] = {}

    def entries(self, namespace: str) -> list[str]:
        lines = read_table(self.vocabulary / f"{Path(namespace).name}.txt")
        return [line.replace("@@NEWLINE@@", "\n") for line in lines]

    def table(self, name: str, namespace: str, options: Options) -> tuple[list[str], Tensor]:
        """The known entries, and their rows after those of padding and the unknown entry."""
        entries, size = self.entries(namespace), options.get("embedding_dim", int)
        options.finish(f"{_TABLE_OPTIONS} vocab_namespace")
        if UNKNOWN not in entries:
            raise ValueError(f"{self.vocabulary}: the namespace {namespace} lacks {UNKNOWN}")
        table = self.tensors.take(f"{name}.weight", (len(entries) + 1, size))
        known = [row for row, entry in enumerate(entries, 1) if entry != UNKNOWN]
        return [entries[row - 1] for row in known], table[[0, entries.index(UNKNOWN) + 1, *known]]

    def embedders(self, options: Options, indexers: Options) -> Tensor:
        """For each feature in our order, its column among theirs, which are sorted by name."""
        if "token_embedders" in options.values:  # since version 1.0
            outer, options = options, options.section("token_embedders")
            outer.finish("type")
        columns, start = dict[str, Tensor](), 0
        for key in sorted(options.values.keys() - {"type"}):
            embedder, indexer = options.section(key), indexers.section(key, {})
            kind = embedder.require("type", *EMBEDDERS, default="embedding")
            if kind in columns:
                raise embedder.error("type", f"is a second {kind}, which is not implemented")
            read = [self.elmo, self.characters, self.words][EMBEDDERS.index(kind)]
            width = read(f"text_field_embedder.token_embedder_{key}", embedder, indexer)
            indexer.finish("token_min_padding_length min_padding_length namespace")
            columns[kind], start = torch.arange(start, start + width), start + width
        if EMBEDDERS[0] not in columns:
            raise options.error("*.type", f"is never {EMBEDDERS[0]}")
        return torch.cat([columns[kind] for kind in EMBEDDERS if kind in columns])

    def elmo(self, name: str, embedder: Options, indexer: Options) -> int:
        indexer.require("type", "elmo_characters")
        self.values["mix_dropout"] = embedder.get("dropout", int | float, 0.5)
        embedder.finish(
            "do_layer_norm options_file requires_grad scalar_mix_parameters weight_file"
        )
        return self.result.config.hidden_size

    def words(self, name: str, embedder: Options, indexer: Options) -> int:
        indexer.require("type", "single_id", default="single_id")
        words, table = self.table(name, indexer.get("namespace", str, "tokens"), embedder)
        lowercase = indexer.get("lowercase_tokens", bool, False)
        self.result.tokenizer_options.update(feature_words=words, lowercase_features=lowercase)
        self.result.head["task_encoder.words.weight"] = table
        self.values.update(word_feature_vocab_size=len(table), word_feature_size=table.shape[1])
        return table.shape[1]

    def characters(self, name: str, embedder: Options, indexer: Options) -> int:
        indexer.require("type", "characters")
        namespace, cnn = (
            indexer.get("namespace", str, "token_characters"),
            embedder.section("encoder"),
        )
        cnn.require("type", "cnn")
        cnn.require("conv_layer_activation", "relu", default="relu")
        cnn.finish("embedding_dim ngram_filter_sizes num_filters")
        embedding = embedder.section("embedding")
        embedder.finish("dropout")
        characters, table = self.table(f"{name}._embedding._module", namespace, embedding)
        self.result.tokenizer_options["feature_characters"] = characters
        self.result.head["task_encoder.characters.characters.weight"] = table

        filters, layer = [], f"{name}._encoder._module.conv_layer_{{}}"
        for i in range(self.tensors.count(f"{layer}.weight")):
            count, _, width = self.tensors.shape(f"{layer.format(i)}.weight", 3)
            ours = f"task_encoder.characters.convolutions.{i}"
            self.affine(layer.format(i), ours, count, table.shape[1], width)
            filters.append([width, count])
        if not filters:
            self.tensors.shape(f"{layer.format(0)}.weight")
        self.values.update(char_feature_vocab_size=len(table), char_feature_size=table.shape[1])
        self.values["char_feature_filters"] = filters
        return sum(count for _, count in filters)

    def affine(self, theirs: str, ours: str, *shape: int) -> None:
        for kind, tensor in self.tensors.take_affine(theirs, *shape).items():
            self.result.head[f"{ours}.{kind}"] = tensor

    def lstms(self, options: Options, columns: Tensor) -> int:
        options.require("type", "lstm")
        for name, usual in [("bidirectional", False), ("bias", True)]:
            options.require(name, True, default=usual)
        options.require("stateful", False, default=False)
        size, layers = options.get("hidden_size", int), options.get("num_layers", int, 1)
        options.finish("dropout input_size")
        if not 0 < layers <= MAX_DEPTH:
            raise options.error("num_layers", f"cannot be {layers}")
        for i in range(layers):
            inputs = 2 * size if i else len(columns)
            shapes = {"weight_ih": [inputs], "weight_hh": [size], "bias_ih": [], "bias_hh": []}
            for direction, suffix in [("forward", ""), ("backward", "_reverse")]:
                for kind, shape in shapes.items():
                    name = f"encoder._module.{kind}_l{i}{suffix}"
                    tensor = self.tensors.take(name, (4 * size, *shape))
                    if kind == "weight_ih" and not i:
                        tensor = tensor[:, columns].contiguous()
                    self.result.head[f"task_encoder.lstms.{i}.{direction}_lstm.{kind}_l0"] = tensor
        self.values.update(task_lstm_layers=layers, task_lstm_size=size)
        return 2 * size

    def crf(self, options: Options, labels: list[str], inputs: int) -> None:
        size = len(labels)
        self.affine("tag_projection_layer._module", "classifier", size, inputs)
        inner = self.tensors.take("crf.transitions", (size, size))
        transitions = self.result.head["crf.transitions"] = torch.nn.functional.pad(
            inner, (0, 1, 0, 1)
        )
        if "crf.start_transitions" in self.tensors:
            transitions[-1, :-1] = self.tensors.take("crf.start_transitions", (size,))
            transitions[:-1, -1] = self.tensors.take("crf.end_transitions", (size,))

        # Their last two labels are the start and the end. We have one for both.
        mask = self.tensors.take("crf._constraint_mask", (size + 2, size + 2)).bool()
        allowed = mask[: size + 1, [*range(size), size + 1]]
        allowed[-1, -1] = True
        if not allowed.all() and allowed.tolist() != allowed_transitions(labels):
            raise options.error("label_encoding", "has constraints that are not implemented")
        self.values.update(use_crf=True, constrain_crf=not allowed.all())
        self.values["id2label"] = dict(enumerate(map(as_iob2, labels)))  # for the pipeline
        self.values["label2id"] = numbered(labels)

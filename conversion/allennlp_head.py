"""This module reads what AllenNLP's task models share: their features and their BiLSTMs."""

from pathlib import Path

import torch
from torch import Tensor

from elmo_hf.model.characters import NUM_CHARACTERS
from elmo_hf.model.modeling_elmo import ElmoTaskModel

from .checkpoint import Checkpoint, Tensors
from .options import MAX_DEPTH, Options, make_config
from .tables import read_table

UNKNOWN = "@@UNKNOWN@@"
EMBEDDERS = ["elmo_token_embedder", "character_encoding", "embedding"]  # in our order
BYTE_TOKENIZER = {"byte_encoding": "utf-8", "start_tokens": [259], "end_tokens": [260]}
ZEROS_NOTE = "The zeros after each word are masked as padding, as AllenNLP 2.10 masks them."
_TABLE_OPTIONS = """embedding_dim num_embeddings padding_index pretrained_file sparse trainable
    vocab_namespace"""


class HeadReader:
    """A reader gathers a head's options in `values`, and its weights in the checkpoint."""

    def __init__(
        self, result: Checkpoint, archive: Options, tensors: Tensors, cls: type[ElmoTaskModel]
    ) -> None:
        self.result, self.archive, self.tensors, self.cls = result, archive, tensors, cls
        self.vocabulary = archive.path.parent / "vocabulary"
        self.values: dict[str, object] = {"head_gain": 1, "char_feature_filters": []}

    def finish(self, kind: str) -> None:
        values = {**self.result.config.to_diff_dict(), **self.values}
        del values["model_type"]
        self.result.config = make_config(self.archive.path, **values)
        self.result.model_class, self.result.kind = self.cls, kind
        self.result.tokenizer_options["word_style"] = "spacy"  # as AllenNLP's predictors split

    def put(self, name: str, weight: Tensor) -> None:
        self.result.head[f"{self.cls.head_name}.{name}"] = weight

    def affine(self, theirs: str, ours: str, *shape: int) -> None:
        for kind, tensor in self.tensors.take_affine(theirs, *shape).items():
            self.put(f"{ours}.{kind}", tensor)

    def entries(self, namespace: str) -> list[str]:
        lines = read_table(self.vocabulary / f"{Path(namespace).name}.txt")
        return [line.replace("@@NEWLINE@@", "\n") for line in lines]

    def features(self, name: str, options: Options) -> Tensor:
        """Read the features. Return their columns in our order, since AllenNLP sorts by name."""
        indexers = self.archive.section("dataset_reader").section("token_indexers", {})
        if "token_embedders" in options.values:  # since version 1.0
            outer, options = options, options.section("token_embedders")
            outer.finish("type")
        readers = dict(zip(EMBEDDERS, [self._elmo, self._characters, self._words], strict=True))
        columns, start = dict[str, Tensor](), 0
        for key in sorted(options.values.keys() - {"type"}):
            embedder, indexer = options.section(key), indexers.section(key, {})
            kind = embedder.require("type", *EMBEDDERS, default="embedding")
            if kind in columns:
                raise embedder.error("type", f"is a second {kind}, which is not implemented")
            width = readers[kind](f"{name}.token_embedder_{key}", embedder, indexer)
            indexer.finish("token_min_padding_length min_padding_length namespace")
            columns[kind] = torch.arange(start, start + width)
            start += width
        if EMBEDDERS[0] not in columns:
            raise options.error("*.type", f"is never {EMBEDDERS[0]}")
        return torch.cat([columns[kind] for kind in EMBEDDERS if kind in columns])

    def lstms(self, theirs: str, ours: str, options: Options, columns: Tensor) -> tuple[int, int]:
        """Read BiLSTMs over the `columns` from `features`, and return their depth and size."""
        options.require("type", "lstm")
        options.require("bidirectional", True, default=False)
        options.require("bias", True, default=True)
        options.require("stateful", False, default=False)
        size, layers = options.get("hidden_size", int), options.get("num_layers", int, 1)
        options.finish("dropout input_size")
        if not 0 < layers <= MAX_DEPTH:
            raise options.error("num_layers", f"cannot be {layers}")
        for i in range(layers):
            inputs = len(columns) if i == 0 else 2 * size
            shapes = {"weight_ih": [inputs], "weight_hh": [size], "bias_ih": [], "bias_hh": []}
            for direction, suffix in [("forward", ""), ("backward", "_reverse")]:
                for kind, shape in shapes.items():
                    name = f"{theirs}._module.{kind}_l{i}{suffix}"
                    tensor = self.tensors.take(name, (4 * size, *shape))
                    if kind == "weight_ih" and i == 0:
                        tensor = tensor[:, columns].contiguous()
                    self.put(f"{ours}.layers.{i}.{direction}_lstm.{kind}_l0", tensor)
        return layers, size

    def _elmo(self, name: str, embedder: Options, indexer: Options) -> int:
        indexer.require("type", "elmo_characters")
        self.values["mix_dropout"] = embedder.get("dropout", int | float, 0.5)
        embedder.finish(
            "do_layer_norm options_file requires_grad scalar_mix_parameters weight_file"
        )
        return self.result.config.hidden_size

    def _words(self, name: str, embedder: Options, indexer: Options) -> int:
        indexer.require("type", "single_id", default="single_id")
        words, table = self._table(name, indexer.get("namespace", str, "tokens"), embedder)
        lowercase = indexer.get("lowercase_tokens", bool, False)
        self.result.tokenizer_options.update(feature_words=words, lowercase_features=lowercase)
        self.put("features.words.layer.weight", table)
        self.values.update(word_feature_vocab_size=len(table), word_feature_size=table.shape[1])
        return table.shape[1]

    def _characters(self, name: str, embedder: Options, indexer: Options) -> int:
        indexer.require("type", "characters")
        cnn, embedding = embedder.section("encoder"), embedder.section("embedding")
        cnn.require("type", "cnn")
        cnn.require("conv_layer_activation", "relu", default="relu")
        cnn.finish("embedding_dim ngram_filter_sizes num_filters")
        embedder.finish("dropout")
        table = self._character_table(f"{name}._embedding._module", embedding, indexer)
        self.put("features.characters.characters.weight", table)

        filters, layer = [], f"{name}._encoder._module.conv_layer_{{}}"
        for i in range(max(1, self.tensors.count(f"{layer}.weight"))):
            count, _, width = self.tensors.shape(f"{layer.format(i)}.weight", 3)
            ours = f"features.characters.convolutions.{i}"
            self.affine(layer.format(i), ours, count, table.shape[1], width)
            filters.append([width, count])
        self.values.update(char_feature_vocab_size=len(table), char_feature_size=table.shape[1])
        self.values["char_feature_filters"] = filters
        return sum(count for _, count in filters)

    def _character_table(self, name: str, embedding: Options, indexer: Options) -> Tensor:
        tokenizer = indexer.section("character_tokenizer", {})
        if not tokenizer.values:
            namespace = indexer.get("namespace", str, "token_characters")
            characters, table = self._table(name, namespace, embedding)
            self.result.tokenizer_options["feature_characters"] = characters
            return table
        # Archives of 2018 add zeros, so that a short word is as wide as a filter. That is padding.
        end = tokenizer.get("end_tokens", list, [])
        if len(end) > 1 and all(token == 0 for token in end[1:]):
            tokenizer.values["end_tokens"] = end[:1]
            self.result.notes.append(ZEROS_NOTE)
        for option, value in BYTE_TOKENIZER.items():  # the ids are then ELMo's own
            tokenizer.require(option, value)
        tokenizer.finish("type")
        size = embedding.get("embedding_dim", int)
        embedding.finish(_TABLE_OPTIONS)
        self.result.tokenizer_options["feature_bytes"] = True
        return self.tensors.take(f"{name}.weight", (NUM_CHARACTERS, size))

    def _table(self, name: str, namespace: str, options: Options) -> tuple[list[str], Tensor]:
        """Return the known entries, and a table that starts with padding and the unknown one."""
        entries, size = self.entries(namespace), options.get("embedding_dim", int)
        if UNKNOWN not in entries:
            raise ValueError(f"{self.vocabulary}: the namespace {namespace} lacks {UNKNOWN}")
        # AllenNLP sizes a table by its own namespace, by default the words', whatever indexes it.
        sized_by = options.get("vocab_namespace", str, "tokens")
        stated = options.get("num_embeddings", int, 0)
        options.finish(_TABLE_OPTIONS)
        rows = [stated or len(entries) + 1]
        if not stated and (self.vocabulary / f"{Path(sized_by).name}.txt").is_file():
            rows.append(len(self.entries(sized_by)) + 1)
        shapes = [(max(count, len(entries) + 1), size) for count in rows]
        table = self.tensors.take(f"{name}.weight", *shapes)
        known = [row for row, entry in enumerate(entries, 1) if entry != UNKNOWN]
        return [entries[row - 1] for row in known], table[[0, entries.index(UNKNOWN) + 1, *known]]

"""Map bilm-tf's tensors to ours. They are the same in all of its kinds of file."""

import re
from collections.abc import Iterator
from pathlib import Path

import torch
from torch.nn import functional as F

from elmo_hf.model.characters import numbered
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.modeling_elmo import ElmoForLanguageModeling
from elmo_hf.model.tokenization_elmo import UNKNOWN_WORD

from .checkpoint import Checkpoint, CheckpointFolder, Shape, StateDict, Tensors
from .options import make_config
from .tables import read_table
from .tf_options import read_options

CHARACTERS, WORDS = "bilm.word_encoder.characters.weight", "bilm.word_encoder.words.weight"

_LSTM = re.compile(r"RNN_([01])/(.*)/(kernel|weights|W_0|W_P_0|bias|biases|B)")


def hdf5_name(name: str) -> str:
    """Return a variable's name in the HDF5 files.

    TensorFlow's scopes for an LSTM differ by version, by tool, and by whether it has one layer.
    """
    found = _LSTM.fullmatch(name)
    if not found:
        return name
    direction, scopes, variable = found.groups()
    cell = re.search(r"[Cc]ell_?(\d+)/", scopes)
    layer = cell[1] if cell else 0
    if variable in ("bias", "biases", "B"):
        variable = "B"
    elif variable == "W_P_0" or "projection" in scopes:
        variable = "W_P_0"
    else:
        variable = "W_0"
    return f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell/{variable}"


def layout(config: ElmoConfig) -> Iterator[tuple[str, Shape, list[str]]]:
    """Yield the name and shape of each tensor except the embedding tables, and our names for it.

    Ours is the transpose of theirs. Where we have two names, each is one half of the transpose.
    """
    size, cells, dim = config.projection_size, config.cell_size, config.char_embedding_size
    features = sum(count for _, count in config.filters)

    def affine(theirs: str, shape: Shape, ours: str) -> Iterator[tuple[str, Shape, list[str]]]:
        yield theirs.format("W"), shape, [f"bilm.word_encoder.{ours}.weight"]
        yield theirs.format("b"), shape[-1:], [f"bilm.word_encoder.{ours}.bias"]

    for i, (width, count) in enumerate(config.filters):
        yield from affine(f"CNN/{{}}_cnn_{i}", (1, width, dim, count), f"convolutions.{i}")
    for i in range(config.num_highway_layers):
        for theirs, ours in [("carry", "gate"), ("transform", "transform")]:
            shape = (features, features)
            yield from affine(f"CNN_high_{i}/{{}}_{theirs}", shape, f"highways.{i}.{ours}")
    if features not in (0, size):
        yield from affine("CNN_proj/{}_proj", (features, size), "projection")
    for direction, stack in enumerate(["forward_layers", "backward_layers"]):
        for i in range(config.num_hidden_layers):
            theirs, ours = f"RNN_{direction}/RNN/MultiRNNCell/Cell{i}/LSTMCell", f"bilm.{stack}.{i}"
            halves = [f"{ours}.input.weight", f"{ours}.recurrent.weight"]  # over [x, h]
            yield f"{theirs}/W_0", (2 * size, 4 * cells), halves
            yield f"{theirs}/B", (4 * cells,), [f"{ours}.input.bias"]
            if size < cells:
                yield f"{theirs}/W_P_0", (cells, size), [f"{ours}.projection.weight"]


def read_bilm(config: ElmoConfig, tensors: Tensors) -> StateDict:
    weights = {}
    if config.filters:
        dim = config.char_embedding_size
        table = tensors.take("char_embed", (261, dim), (262, dim))  # without padding, or with
        weights[CHARACTERS] = F.pad(table[-261:], (0, 0, 1, 0))
    else:
        weights[WORDS] = tensors.take("embedding", (config.vocab_size or 0, config.projection_size))
    for theirs, shape, ours in layout(config):
        tensor = tensors.take(theirs, shape)
        if tensor.ndim == 4:  # their convolutions are two-dimensional, with a height of 1
            tensor = tensor[0]
        parts = tensor.permute(*reversed(range(tensor.ndim))).chunk(len(ours), dim=-1)
        for name, part in zip(ours, parts, strict=True):
            weights[name] = part.clone(memory_format=torch.contiguous_format)
    return weights


def read_model(kind: str, source: CheckpointFolder, tensors: Tensors) -> Checkpoint:
    """Read a language model if there is a softmax with its vocabulary, or else the biLM alone."""
    found = source.matching("*options.json")
    options = source.options or source.only_one(found, "*options.json", "--options")
    values = read_options(options)
    tensors.described_by(options)
    tensors.rename(hdf5_name)

    vocabularies = source.matching("*vocab*") or source.matching("*/*vocab*")
    reads_words = not values["filters"]
    wants_softmax = "softmax/b" in tensors and not source.bilm_only
    keeps_softmax = wants_softmax and bool(reads_words or source.vocabulary or vocabularies)
    words = None
    if reads_words or keeps_softmax:
        size = tensors.shape("embedding", 2)[0] if reads_words else tensors.shape("softmax/b", 1)[0]
        path = source.vocabulary or source.only_one(vocabularies, "*vocab*", "--vocabulary")
        words = _vocabulary(path, size)
        ids = numbered(words)
        values.update(vocab_size=size, begin_sentence_id=ids["<S>"], end_sentence_id=ids["</S>"])
    if reads_words and not keeps_softmax:
        values["tie_word_embeddings"] = False

    config = make_config(options, **values)
    tokenizer = {"vocabulary": words, "gives_vocab_ids": reads_words}
    result = Checkpoint(kind, config, read_bilm(config, tensors), tokenizer_options=tokenizer)
    if keeps_softmax:
        _add_softmax(result, tensors)
    else:
        tensors.discard(["softmax/W", "softmax/b"])
    if wants_softmax and not keeps_softmax:
        note = "The softmax was left out: to keep it, name its words with --vocabulary."
        result.notes.append(note)
    tensors.require_all_taken()
    return result


def _add_softmax(result: Checkpoint, tensors: Tensors) -> None:
    config = result.config
    words = config.vocab_size or 0
    result.model_class = ElmoForLanguageModeling
    if config.tie_word_embeddings:
        result.head["softmax.weight"] = result.base[WORDS]
    else:
        result.head["softmax.weight"] = tensors.take("softmax/W", (words, config.projection_size))
    result.head["softmax.bias"] = tensors.take("softmax/b", (words,))


def _vocabulary(path: Path, size: int) -> list[str]:
    words = [word for line in read_table(path) if (word := line.strip()) != "!!!MAXTERMID"]
    if len(words) != size:  # bilm-tf takes a blank line for a word, but an editor may have added it
        words = [word for word in words if word]
    if len(words) != size:
        raise ValueError(f"{path} has {len(words):,} words, where the weights have {size:,}")
    if missing := {"<S>", "</S>", UNKNOWN_WORD} - set(words):
        raise ValueError(f"{path} lacks {', '.join(sorted(missing))}")
    return words

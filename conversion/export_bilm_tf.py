"""Write a model as the options and HDF5 files that bilm-tf and AllenNLP load."""

import json
from pathlib import Path

import torch

from elmo_hf.io.atomic import require_vacant, staged
from elmo_hf.io.hdf5 import write_datasets
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.modeling_elmo import ElmoForLanguageModeling, ElmoModel
from elmo_hf.runtime.loading import NoSoftmaxError, load_model

from .checkpoint import StateDict
from .tf_layout import CHARACTERS, WORDS, layout


def export_bilm_tf(name: str | Path, out: Path) -> None:
    """Write options.json and weights.hdf5, and softmax.hdf5 and vocab.txt if the model has them."""
    require_vacant(out)
    try:
        language_model, tokenizer = load_model(ElmoForLanguageModeling, name)
        model, softmax = language_model.elmo, language_model.softmax
    except NoSoftmaxError:
        model, tokenizer = load_model(ElmoModel, name)
        softmax = None
    config = model.config
    if tokenizer.alphabet is not None or config.always_project:
        raise ValueError(f"{name} has an alphabet or a projection that bilm-tf has no place for")
    # bilm-tf reads either characters or a word table of the LSTMs' width, and never both.
    if config.word_embedding_size != (0 if config.filters else config.projection_size):
        raise ValueError(f"{name} has a word table that bilm-tf has no place for")

    with staged(out) as folder:
        folder.mkdir()
        tied = config.tie_word_embeddings and softmax is not None
        options = _options(config)
        if tied:
            options["share_embedding_softmax"] = True
        (folder / "options.json").write_text(json.dumps(options, indent=2) + "\n")
        _write(folder / "weights.hdf5", _tensors(config, model.state_dict()))
        if softmax is not None:
            table = {} if tied else {"softmax/W": softmax.weight}
            _write(folder / "softmax.hdf5", {**table, "softmax/b": softmax.bias})
        if softmax is not None or config.word_embedding_size:
            words = "".join(f"{word}\n" for word in tokenizer.vocabulary or [])
            (folder / "vocab.txt").write_text(words, encoding="utf-8", newline="\n")


def _options(config: ElmoConfig) -> dict[str, object]:
    options: dict[str, object] = {
        "bidirectional": True,
        "lstm": {
            "n_layers": config.num_hidden_layers,
            "dim": config.cell_size,
            "projection_dim": config.projection_size,
            "cell_clip": config.cell_clip,
            "proj_clip": config.projection_clip,
            "use_skip_connections": config.skip_connections,
        },
    }
    if config.filters:
        options["char_cnn"] = {
            "activation": config.activation,
            "embedding": {"dim": config.char_embedding_size},
            "filters": config.filters,
            "max_characters_per_token": config.max_characters_per_token,
            "n_characters": 262,
            "n_highway": config.num_highway_layers,
        }
    if config.vocab_size:
        options["n_tokens_vocab"] = config.vocab_size
    return options


def _tensors(config: ElmoConfig, weights: StateDict) -> StateDict:
    tensors = {"char_embed": weights[CHARACTERS][1:]} if config.filters else {}
    if config.word_embedding_size:
        tensors["embedding"] = weights[WORDS]
    for theirs, shape, ours in layout(config):
        joined = torch.cat([weights[name] for name in ours], dim=-1)
        tensors[theirs] = joined.permute(*reversed(range(joined.ndim))).reshape(shape)
    return tensors


def _write(path: Path, tensors: StateDict) -> None:
    write_datasets(path, ((name, x.detach().numpy(), {}) for name, x in tensors.items()))

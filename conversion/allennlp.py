"""Read an AllenNLP archive.

A `crf_tagger` or a `bidaf` is converted whole. Any other model gives its biLM and its learned mix.
"""

from collections.abc import Iterator
from pathlib import Path

import torch

from .allennlp_bidaf import add_bidaf
from .allennlp_tagger import add_tagger
from .checkpoint import Checkpoint, CheckpointFolder, StateDict, Tensors, base_name
from .options import Options, make_config
from .pickles import open_pickle
from .tf_layout import CHARACTERS
from .tf_options import read_options
from .torch_layout import NO_OPTIONS_NOTE, ModuleNames, read_lstms, read_word_encoder, sizes

HEADS = {"crf_tagger": add_tagger, "bidaf": add_bidaf}
MAX_SECTION_DEPTH = 20
_TABLE = "_token_embedder._char_embedding_weights"  # each biLM has one, so it shows their prefixes


def recognise(source: CheckpointFolder) -> bool:
    if source.weights:
        return source.weights.suffix == ".th"
    return bool(source.matching("weights.th"))


def read(source: CheckpointFolder) -> Checkpoint:
    archive = Options.read(source.path / "config.json")
    model = archive.section("model")
    tensors = open_pickle(source.weights or source.path / "weights.th")
    prefixes = [name.removesuffix(_TABLE) for name in tensors.entries if name.endswith(_TABLE)]
    if not prefixes:
        raise ValueError(f"{tensors.path} holds no ELMo")
    elmo = next(_elmo_sections(model), Options(archive.path, {}))
    result = _read_bilm(source, elmo, tensors, prefixes[0])
    if len(prefixes) > 1:
        result.notes.append(f"Of {len(prefixes)} biLMs, the first was taken: {prefixes[0][:-1]}.")

    kind = model.get("type", str, "model")
    if kind in HEADS and not source.bilm_only:
        try:
            HEADS[kind](result, archive, model, tensors)
        except ValueError as error:
            raise ValueError(f"{error}. --bilm-only converts the biLM and its mix alone") from error
    else:
        result.notes.append(f"The biLM and its mix were taken, and not the rest of the {kind}.")
        tensors.discard(name for name in tensors.entries if not name.startswith(prefixes[0]))
    tensors.require_all_taken()
    return result


def _read_bilm(
    source: CheckpointFolder, elmo: Options, tensors: Tensors, prefix: str
) -> Checkpoint:
    encoder = f"{prefix}_token_embedder."
    names = ModuleNames(
        convolution=f"{encoder}char_conv_{{}}",
        highway=f"{encoder}_highways._layers.{{}}",
        projection=f"{encoder}_projection",
        lstms=f"{prefix}_elmo_lstm.",
    )
    values = sizes(names, tensors, tensors)
    options = source.options or _options_file(source, elmo)
    if options:
        values |= read_options(options)
        tensors.described_by(options)
    layer_norm = elmo.get("do_layer_norm", bool, False)
    config = make_config(options or tensors.path, **values, mix_layer_norm=layer_norm)
    weights = read_word_encoder(config, names, tensors) | read_lstms(config, names, tensors)
    weights[CHARACTERS] = tensors.take(prefix + _TABLE, (262, config.char_embedding_size))
    tensors.discard([f"{prefix}_word_embedding.weight"])  # a cache of the word encoder's results

    notes = [] if options else [NO_OPTIONS_NOTE]
    mixes = prefix.removesuffix("_elmo_lstm.") + "scalar_mix_"
    if f"{mixes}0.gamma" in tensors:
        weights |= _read_mix(tensors, f"{mixes}0", config.num_hidden_layers + 1)
    if f"{mixes}1.gamma" in tensors:
        notes.append("Of several mixes, the first was taken.")
    return Checkpoint("AllenNLP archive", config, weights, notes=notes)


def _read_mix(tensors: Tensors, name: str, layers: int) -> StateDict:
    scalars = [tensors.take(f"{name}.scalar_parameters.{i}", (1,)) for i in range(layers)]
    gamma = tensors.take(f"{name}.gamma", (1,))
    return {"scalar_mix.weights": torch.cat(scalars), "scalar_mix.gamma": gamma}


def _elmo_sections(options: Options) -> Iterator[Options]:
    """Yield each section of a model's options that describes an ELMo."""
    if "options_file" in options.values or options.values.get("type") == "elmo_token_embedder":
        yield options
    if options.prefix.count(".") < MAX_SECTION_DEPTH:
        for name, value in options.values.items():
            if isinstance(value, dict):
                yield from _elmo_sections(Options(options.path, value, f"{options.prefix}{name}."))


def _options_file(source: CheckpointFolder, elmo: Options) -> Path | None:
    """Find the biLM's options in the archive. The address in the config is never followed."""
    name = base_name(elmo.get("options_file", str, ""))
    if archived := source.matching("fta/*options_file"):  # before AllenNLP 1.0
        return archived[0]
    return next((path for path in source.matching("*.json") if path.name == name), None)

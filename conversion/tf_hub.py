"""Read a TensorFlow Hub module, such as google/elmo or one of DeepPavlov's."""

import re

from .checkpoint import Checkpoint, CheckpointFolder, Tensors
from .options import make_config
from .tensor_bundle import open_bundle
from .tf_layout import hdf5_name, read_bilm
from .tf_options import read_options
from .torch_layout import NO_OPTIONS_NOTE

INDEX = "variables/variables.index"
_MIX_NAMES = {"elmo_output_ELMo_W": "weights", "elmo_output_ELMo_gamma": "scaling"}  # DeepPavlov's
_CARRIED_STATE = re.compile(r"(.*/)?Variable(_\d+)?")


def recognise(source: CheckpointFolder) -> bool:
    return not source.weights and (source.path / INDEX).is_file()


def read(source: CheckpointFolder) -> Checkpoint:
    tensors = open_bundle(source.path / INDEX)
    tensors.discard(filter(_CARRIED_STATE.fullmatch, tensors.entries))
    tensors.rename(_usual_name)
    if source.options:
        tensors.described_by(source.options)
    values = read_options(source.options) if source.options else _sizes(tensors)
    config = make_config(source.options or tensors.path, **values)
    weights, layers = read_bilm(config, tensors), config.num_hidden_layers + 1
    weights["scalar_mix.weights"] = tensors.take("aggregation/weights", (layers,))
    weights["scalar_mix.gamma"] = tensors.take("aggregation/scaling", (), (1,)).reshape(1)
    tensors.require_all_taken()
    notes = [] if source.options else [NO_OPTIONS_NOTE]
    return Checkpoint("TensorFlow Hub module", config, weights, notes=notes)


def _usual_name(name: str) -> str:
    """Name a variable of the biLM as HDF5 does, and one of the mix as google/elmo does."""
    group, _, rest = name.removeprefix("module/").partition("/")
    return hdf5_name(rest) if group == "bilm" else f"{group}/{_MIX_NAMES.get(rest, rest)}"


def _sizes(tensors: Tensors) -> dict[str, object]:
    """Return the arguments of `ElmoConfig` that follow from the shapes of the tensors."""
    kernel = "RNN_0/RNN/MultiRNNCell/Cell{}/LSTMCell/W_0"
    inputs, gates = tensors.shape(kernel.format(0), 2)
    filters = (tensors.shape(f"CNN/W_cnn_{i}", 4) for i in range(tensors.count("CNN/W_cnn_{}")))
    return {
        "char_embedding_size": tensors.shape("char_embed", 2)[1],
        "filters": [[width, count] for _, width, _, count in filters],
        "num_highway_layers": tensors.count("CNN_high_{}/W_carry"),
        "num_hidden_layers": tensors.count(kernel),
        "cell_size": gates // 4,
        "projection_size": inputs // 2,
    }

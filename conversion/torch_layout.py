"""Map AllenNLP's tensors of a biLM to ours. ELMoForManyLangs has the same layout."""

from dataclasses import dataclass

import torch
from torch import Tensor

from elmo_hf.model.configuration_elmo import ElmoConfig

from .checkpoint import StateDict, Tensors

NO_OPTIONS_NOTE = (
    "No options file was found, so the sizes come from the weights, with the published ReLU, word "
    "width of 50 and clips of 3. If the model had others, name its file with --options."
)


@dataclass(frozen=True)
class ModuleNames:
    """Each tool has its own names for the word encoder's modules, and a prefix for the LSTMs."""

    convolution: str
    highway: str
    projection: str
    lstms: str


def sizes(names: ModuleNames, encoder: Tensors, lstms: Tensors) -> dict[str, object]:
    """Return the arguments of `ElmoConfig` that follow from the shapes of the tensors."""
    convolution, projection = f"{names.convolution}.weight", f"{names.projection}.weight"
    shapes = [encoder.shape(convolution.format(i), 3) for i in range(encoder.count(convolution))]
    layer = f"{names.lstms}forward_layer_{{}}.state_projection.weight"
    size, cells = lstms.shape(layer.format(0), 2)
    return {
        "char_embedding_size": shapes[0][1] if shapes else 1,
        "filters": [[width, count] for count, _, width in shapes],
        "num_highway_layers": encoder.count(f"{names.highway}.weight"),
        "num_hidden_layers": lstms.count(layer),
        "cell_size": cells,
        "projection_size": size,
        "always_project": cells <= size or encoder.shape(projection, 2)[1] == size,
    }


def read_word_encoder(config: ElmoConfig, names: ModuleNames, tensors: Tensors) -> StateDict:
    """Read the word encoder's weights, except for its tables of characters and words."""
    weights: StateDict = {}
    features = sum(count for _, count in config.filters)

    for i, (width, count) in enumerate(config.filters):
        name = names.convolution.format(i)
        layer = tensors.take_affine(name, count, config.char_embedding_size, width)
        weights |= {f"convolutions.{i}.{kind}": tensor for kind, tensor in layer.items()}
    for i in range(config.num_highway_layers):
        layer = tensors.take_affine(names.highway.format(i), 2 * features, features)
        for kind, tensor in layer.items():
            weights[f"highways.{i}.transform.{kind}"] = tensor[:features].clone()
            weights[f"highways.{i}.gate.{kind}"] = -tensor[features:]  # theirs opens to the input
    inputs = features + config.word_embedding_size
    layer = tensors.take_affine(names.projection, config.projection_size, inputs)
    weights |= {f"projection.{kind}": tensor for kind, tensor in layer.items()}
    return {f"bilm.word_encoder.{name}": tensor for name, tensor in weights.items()}


def read_lstms(config: ElmoConfig, names: ModuleNames, tensors: Tensors) -> StateDict:
    weights, size, cells = {}, config.projection_size, config.cell_size

    def gates(name: str, *shape: int, added: float = 0) -> Tensor:
        """Take a tensor, and put its four gates in our order."""
        write, forget, candidate, read = tensors.take(name, (4 * cells, *shape)).chunk(4)
        return torch.cat([write, candidate, forget - added, read])

    for direction in ("forward", "backward"):
        for i in range(config.num_hidden_layers):
            theirs, ours = f"{names.lstms}{direction}_layer_{i}", f"bilm.{direction}_layers.{i}"
            weights[f"{ours}.input.weight"] = gates(f"{theirs}.input_linearity.weight", size)
            weights[f"{ours}.recurrent.weight"] = gates(f"{theirs}.state_linearity.weight", size)
            # Their forget bias holds the 1 that we add at run time.
            weights[f"{ours}.input.bias"] = gates(f"{theirs}.state_linearity.bias", added=1)
            projection = tensors.take(f"{theirs}.state_projection.weight", (size, cells))
            weights[f"{ours}.projection.weight"] = projection
    return weights

"""bilm-tf's options.json and weights.hdf5: the form in which ELMo was released."""

from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import Tensor

from elmo_hf import ElmoConfig

from .bilm_tf_options import read_options
from .hdf5 import open_datasets, read_tensor

Loader = Callable[..., Tensor]  # a tensor by its name and the shapes that it may have


def locate(
    source: str | Path | None, options: str | Path | None, weights: str | Path | None
) -> tuple[Path, Path]:
    """The options and the weights: as named, or the only files of their kind in `source`."""
    folder = None if source is None else Path(source)
    if folder is not None and not folder.exists():
        raise FileNotFoundError(f"{folder}: no such folder")
    if folder is not None and folder.is_file():  # one of the pair stands for its folder
        if folder.suffix == ".json":
            options = options or folder
        else:
            weights = weights or folder
        folder = folder.parent
    return (
        _find(folder, options, "*options.json", "--options"),
        _find(folder, weights, "*.hdf5", "--weights"),
    )


def _find(folder: Path | None, named: str | Path | None, pattern: str, flag: str) -> Path:
    if named is not None:
        inside = folder / named if folder is not None else Path(named)
        return inside if inside.exists() and not Path(named).exists() else Path(named)
    if folder is None:
        raise ValueError(f"give a source folder, or name the file with {flag}")
    # Hidden files are passed over: macOS leaves a "._" twin of each file in archives.
    found = sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))
    if len(found) != 1:
        listing = f"several ({', '.join(path.name for path in found)})" if found else "no"
        raise ValueError(
            f"{folder} holds {listing} {pattern} files: name the one to use with {flag}"
        )
    return found[0]


def read(options: Path, weights: Path) -> tuple[ElmoConfig, dict[str, Tensor]]:
    config = read_options(options)
    mismatch = f"{options} and {weights} do not describe the same model"
    with open_datasets(weights) as unread:

        def load(name: str, *shapes: tuple[int, ...]) -> Tensor:
            if name not in unread:
                raise ValueError(f"{mismatch}: the options call for {name}, which the weights lack")
            if (found := unread[name].shape) not in shapes:
                raise ValueError(f"{mismatch}: {name} has the shape {found}, not {shapes[0]}")
            return read_tensor(unread.pop(name))

        tensors = (*_word_encoder(config, load), *_lstms(config, load))
        # A softmax is of no use without its vocabulary, and embedding needs neither.
        if extra := [name for name in unread if not name.startswith("softmax/")]:
            raise ValueError(f"{mismatch}: the options have no place for {', '.join(extra[:3])}")

    state_dict = {f"bilm.{name}": tensor for name, tensor in tensors}
    state_dict["scalar_mix.weights"] = torch.zeros(config.num_hidden_layers + 1)
    state_dict["scalar_mix.gamma"] = torch.ones(1)
    return config, state_dict


def _word_encoder(config: ElmoConfig, load: Loader) -> Iterator[tuple[str, Tensor]]:
    def linear(ours: str, group: str, name: str, size: int) -> Iterator[tuple[str, Tensor]]:
        weight = load(f"{group}/W_{name}", (features, size))
        yield f"word_encoder.{ours}.weight", weight.T.contiguous()
        yield f"word_encoder.{ours}.bias", load(f"{group}/b_{name}", (size,))

    dim, features = config.char_embedding_size, sum(count for _, count in config.filters)
    table = load("char_embed", (261, dim), (262, dim))[-261:]  # with or without the padding row
    yield "word_encoder.characters.weight", torch.cat([torch.zeros(1, dim), table])
    for i, (width, count) in enumerate(config.filters):
        weight = load(f"CNN/W_cnn_{i}", (1, width, dim, count))
        yield f"word_encoder.convolutions.{i}.weight", weight[0].permute(2, 1, 0).contiguous()
        yield f"word_encoder.convolutions.{i}.bias", load(f"CNN/b_cnn_{i}", (count,))
    for i in range(config.num_highway_layers):
        yield from linear(f"highways.{i}.gate", f"CNN_high_{i}", "carry", features)
        yield from linear(f"highways.{i}.transform", f"CNN_high_{i}", "transform", features)
    if features != config.projection_size:
        yield from linear("projection", "CNN_proj", "proj", config.projection_size)


def _lstms(config: ElmoConfig, load: Loader) -> Iterator[tuple[str, Tensor]]:
    size, cells = config.projection_size, config.cell_size
    for direction, stack in enumerate(["forward_layers", "backward_layers"]):
        for i in range(config.num_hidden_layers):
            theirs, ours = f"RNN_{direction}/RNN/MultiRNNCell/Cell{i}/LSTMCell", f"{stack}.{i}"
            kernel = load(f"{theirs}/W_0", (2 * size, 4 * cells))  # over [x, h]
            yield f"{ours}.input.weight", kernel[:size].T.contiguous()
            yield f"{ours}.recurrent.weight", kernel[size:].T.contiguous()
            yield f"{ours}.input.bias", load(f"{theirs}/B", (4 * cells,))
            if size < cells:
                projection = load(f"{theirs}/W_P_0", (cells, size))
                yield f"{ours}.projection.weight", projection.T.contiguous()

"""Each format is given a `CheckpointFolder`, reads its `Tensors`, and returns a `Checkpoint`."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.modeling_elmo import ElmoModel
from elmo_hf.model.pretrained import ElmoPreTrainedModel

MAX_ELEMENTS = 2**31  # in one tensor: five times the largest published softmax

Shape = tuple[int, ...]
StateDict = dict[str, Tensor]


def base_name(path: str) -> str:
    """Return the last part of a path that may have been written on any system."""
    return path.replace("\\", "/").rpartition("/")[2]


@dataclass(frozen=True)
class CheckpointFolder:
    """A format looks for its files in this folder, unless the user has named them."""

    path: Path
    options: Path | None = None
    weights: Path | None = None
    vocabulary: Path | None = None
    bilm_only: bool = False

    def matching(self, pattern: str) -> list[Path]:
        # Hidden files are passed over: macOS leaves a "._" twin of each file in archives.
        found = (path for path in self.path.glob(pattern) if not path.name.startswith("."))
        return sorted(path for path in found if path.is_file())

    def only_one(self, found: list[Path], pattern: str, flag: str) -> Path:
        """Return the one file that was found, or raise an error that names the flag to use."""
        if len(found) != 1:
            listing = f"several ({', '.join(path.name for path in found)})" if found else "no"
            raise ValueError(
                f"{self.path} holds {listing} {pattern} files: name the one to use with {flag}"
            )
        return found[0]


@dataclass
class Checkpoint:
    """A checkpoint that has been read has its config, and its weights under our names."""

    kind: str  # the format, as it is named to the user
    config: ElmoConfig
    base: StateDict  # an ElmoModel's weights. Without a mix, the layers are averaged
    head: StateDict = field(default_factory=dict)
    model_class: type[ElmoPreTrainedModel] = ElmoModel
    tokenizer_options: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what was assumed or left out

    def model(self) -> ElmoPreTrainedModel:
        average = torch.zeros(self.config.num_hidden_layers + 1)
        weights = {"scalar_mix.weights": average, "scalar_mix.gamma": torch.ones(1), **self.base}
        if self.model_class is not ElmoModel:
            weights = {**{f"elmo.{name}": x for name, x in weights.items()}, **self.head}
        with torch.device("meta"):  # random weights would cost time and memory, only to be replaced
            model = self.model_class(self.config)
        model.load_state_dict(weights, strict=True, assign=True)
        model.tie_weights()
        return model.eval()


class Tensors:
    """A file's tensors are read one at a time, and only if they have the expected shapes.

    Taking a tensor removes it, so that any which are left over can be refused at the end.
    """

    def __init__(
        self, path: Path, entries: Mapping[str, tuple[Shape, Callable[[], Tensor]]]
    ) -> None:
        self.path, self.entries = path, dict(entries)
        self.mismatch = f"{path} is not the expected model"

    def __contains__(self, name: str) -> bool:
        return name in self.entries

    def described_by(self, options: Path) -> None:
        """Name this options file too in later errors."""
        self.mismatch = f"{options} and {self.path} do not describe the same model"

    def shape(self, name: str, axes: int | None = None) -> Shape:
        if name not in self.entries:
            raise ValueError(f"{self.mismatch}: it calls for {name}, which the weights lack")
        shape, _ = self.entries[name]
        if axes is not None and (len(shape) != axes or 0 in shape):
            raise ValueError(f"{self.mismatch}: {name} has the shape {shape}")
        return shape

    def count(self, pattern: str) -> int:
        """Count the tensors whose names fill the `{}` of `pattern` with 0, 1, 2 and so on."""
        count = 0
        while pattern.format(count) in self:
            count += 1
        return count

    def take(self, name: str, *shapes: Shape) -> Tensor:
        """Read and remove a tensor, which must be finite and have one of these shapes."""
        found = self.shape(name)
        if found not in shapes:
            raise ValueError(f"{self.mismatch}: {name} has the shape {found}, not {shapes[0]}")
        if math.prod(found) > MAX_ELEMENTS:
            raise ValueError(f"{self.path}: {name} has over {MAX_ELEMENTS:,} numbers")
        _, read = self.entries.pop(name)
        tensor = read().float()
        if tensor.numel() and not torch.stack(tensor.aminmax()).isfinite().all():
            raise ValueError(f"{self.path}: {name} holds NaN or infinity")
        return tensor

    def take_affine(self, name: str, *shape: int) -> StateDict:
        """Take the weight and the bias of a torch layer."""
        weight = self.take(f"{name}.weight", shape)
        return {"weight": weight, "bias": self.take(f"{name}.bias", shape[:1])}

    def discard(self, names: Iterable[str]) -> None:
        for name in list(names):
            self.entries.pop(name, None)

    def rename(self, new_name: Callable[[str], str]) -> None:
        renamed = {new_name(name): entry for name, entry in self.entries.items()}
        if len(renamed) < len(self.entries):
            raise ValueError(f"{self.path} holds the same weight under two names")
        self.entries = renamed

    def require_all_taken(self) -> None:
        if extra := list(self.entries)[:3]:
            raise ValueError(f"{self.mismatch}: there is no place for {', '.join(extra)}")

"""The checkpoint that bilm-tf's training leaves, which alone holds the softmax."""

import re
from pathlib import Path

from .checkpoint import Checkpoint, Source
from .tensor_bundle import open_bundle
from .tf_layout import read_model

_TRAINING_STATE = re.compile(
    r".*/(Adagrad|Adam|Adam_1)|(.*/)?Variable(_\d+)?|global_step|train_perplexity|beta\d_power"
)


def recognise(source: Source) -> bool:
    return source.weights.suffix == ".index" if source.weights else bool(source.matching("*.index"))


def read(source: Source) -> Checkpoint:
    index = source.weights or _latest(source)
    tensors = open_bundle(index)
    tensors.discard(filter(_TRAINING_STATE.fullmatch, tensors.entries))
    tensors.rename(lambda name: name.removeprefix("lm/"))
    return read_model(f"bilm-tf training checkpoint ({index.stem})", source, tensors)


def _latest(source: Source) -> Path:
    """The one that `checkpoint` names, whose folder is often stale; or else the last step."""
    indices = source.matching("*.index")
    for pointer in source.matching("checkpoint"):
        with pointer.open(encoding="utf-8-sig", errors="replace") as file:
            name = re.split(r"[/\\\"]", file.readline(4096).strip().removesuffix('"'))[-1]
        indices = [path for path in indices if path.stem == name] or indices
    return max(indices, key=lambda path: [int(n) for n in re.findall(r"\d+", path.stem)])

"""Read the checkpoint that bilm-tf's training leaves, which includes the softmax."""

import re
from pathlib import Path

from .checkpoint import Checkpoint, CheckpointFolder
from .tensor_bundle import open_bundle
from .tf_layout import read_model

_TRAINING_STATE = re.compile(
    r".*/(Adagrad|Adam|Adam_1)|(.*/)?Variable(_\d+)?|global_step|train_perplexity|beta\d_power"
)


def recognise(source: CheckpointFolder) -> bool:
    if source.weights:
        return source.weights.suffix == ".index"
    return bool(source.matching("*.index"))


def read(source: CheckpointFolder) -> Checkpoint:
    index = source.weights or _latest(source)
    tensors = open_bundle(index)
    tensors.discard(filter(_TRAINING_STATE.fullmatch, tensors.entries))
    tensors.rename(lambda name: name.removeprefix("lm/"))
    return read_model(f"bilm-tf training checkpoint ({index.stem})", source, tensors)


def _latest(source: CheckpointFolder) -> Path:
    """Return the index that the file `checkpoint` names, or else that of the last step."""
    indices = source.matching("*.index")
    if source.matching("checkpoint"):
        name = _named_in(source.path / "checkpoint")
        indices = [path for path in indices if path.stem == name] or indices
    return max(indices, key=lambda path: [int(n) for n in re.findall(r"\d+", path.stem)])


def _named_in(pointer: Path) -> str:
    """Read NAME from `model_checkpoint_path: "FOLDER/NAME"`. The folder is often out of date."""
    with pointer.open(encoding="utf-8-sig", errors="replace") as file:
        line = file.readline(4096).strip().removesuffix('"')
    return re.split(r"[/\\\"]", line)[-1]

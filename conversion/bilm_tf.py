"""Read bilm-tf's options.json and weights.hdf5, in which ELMo was released."""

from contextlib import ExitStack
from pathlib import Path

from .checkpoint import Checkpoint, CheckpointFolder
from .hdf5 import open_hdf5
from .tf_layout import read_model


def recognise(source: CheckpointFolder) -> bool:
    return bool(source.weights or _files(source))


def read(source: CheckpointFolder) -> Checkpoint:
    files = _files(source)
    softmaxes = [path for path in files if "softmax" in path.name and len(files) > 1]
    others = [path for path in files if path not in softmaxes]
    weights = source.weights or source.only_one(others, "*.hdf5", "--weights")
    with ExitStack() as stack:
        tensors = stack.enter_context(open_hdf5(weights))
        # Among several releases, nothing says whose softmax this is.
        if len(softmaxes) == 1 and others == [weights] and "softmax/b" not in tensors:
            tensors.entries |= stack.enter_context(open_hdf5(softmaxes[0])).entries
        return read_model("bilm-tf HDF5", source, tensors)


def _files(source: CheckpointFolder) -> list[Path]:
    return source.matching("*.hdf5") or source.matching("*.h5")

"""Choose the device that a model runs on, and say what to do when a GPU fails."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

ADVICE = 'To run on the CPU, give --device cpu, or device="cpu" in Python'
_OF_A_GPU = re.compile(r"\b(CUDA|cuDNN|CUBLAS\w*|HIP|MPS|XPU)\b|UR_RESULT_ERROR")
_NO_MEMORY = re.compile(r"out.of.(device.)?memory|ALLOC_FAILED", re.IGNORECASE)


def choose_device(name: str | None = None) -> torch.device:
    """Return the named device, or else a GPU if there is one. MPS is used only when it is named."""
    is_named = bool(name)
    name = name or _accelerator() or "cpu"
    if name == "cuda":  # under torchrun, each process has its own GPU
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    try:
        device = torch.device(name)
        one = torch.ones(1, 1, device=device)
        (one @ one).cpu()  # a GPU that this torch has no kernels for can still hold a tensor
    except (RuntimeError, AssertionError, ImportError) as error:
        why = "" if is_named else " It was chosen because torch reports a GPU."
        message = f"the device {name!r} is not available: {_first_line(error)}.{why} {ADVICE}"
        raise ValueError(message) from error
    return device


@contextmanager
def explaining_gpu_failures() -> Iterator[None]:
    """Reword the error of a GPU. It keeps its class, so that a caller's `except` still holds."""
    try:
        yield
    except RuntimeError as error:
        if message := describe_gpu_failure(error):
            error.args = (message,)
        raise


def describe_gpu_failure(error: RuntimeError) -> str | None:
    """Say how a GPU failed and what to do, or return None if the error is of another kind."""
    cause = _first_line(error)
    if ADVICE in str(error):
        return str(error)
    if not _OF_A_GPU.search(cause):
        return None
    what = "ran out of memory" if _NO_MEMORY.search(cause) else "cannot be used"
    return f"the GPU {what}: {cause}. {ADVICE}"


def _accelerator() -> str | None:
    # MPS is left out: it has never been run, and its LSTM is known to leak memory.
    backends = {"cuda": torch.cuda, "xpu": torch.xpu}
    return next((name for name, backend in backends.items() if backend.is_available()), None)


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:200].rstrip(". ")

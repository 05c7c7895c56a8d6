"""Large working tensors for inference on a CPU."""

import mmap
from contextlib import suppress

import torch
from torch import Tensor

MAPPED_BYTES = 2**21


def buffer(rows: int, width: int) -> Tensor:
    """`torch.empty`, in memory that the system gets back. malloc would keep it, full of holes."""
    if 4 * rows * width < MAPPED_BYTES:
        return torch.empty(rows, width, dtype=torch.float32, device="cpu")
    memory = mmap.mmap(-1, 4 * rows * width, access=mmap.ACCESS_COPY)
    if advice := getattr(mmap, "MADV_HUGEPAGE", None):  # far fewer page faults
        with suppress(OSError):
            memory.madvise(advice)
    return torch.frombuffer(memory, dtype=torch.float32).view(rows, width)

"""Large working tensors for inference on a CPU, kept apart from malloc: it would hold on to their
memory, full of holes, at twice their size."""

import ctypes
import mmap
import platform
import sys
from contextlib import suppress

import torch
from torch import Tensor

MAPPED_BYTES, TRIMMING_BYTES = 2**21, 2**24


def buffer(rows: int, width: int) -> Tensor:
    """`torch.empty`, in memory that the system gets back."""
    size = 4 * rows * width
    if size < MAPPED_BYTES or sys.platform != "linux":
        return torch.empty(rows, width, dtype=torch.float32, device="cpu")
    if size > TRIMMING_BYTES and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)  # what earlier work has freed makes room
    memory = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # where there are huge pages, far fewer page faults
        memory.madvise(mmap.MADV_HUGEPAGE)
    return torch.frombuffer(memory, dtype=torch.float32).view(rows, width)

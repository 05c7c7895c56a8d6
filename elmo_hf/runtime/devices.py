"""Choose the device that a model runs on."""

import os

import torch


def choose_device(name: str | None = None) -> torch.device:
    """Return the named device, or else an accelerator if there is one, as a pipeline would."""
    name = name or _accelerator() or "cpu"
    if name == "cuda":  # under torchrun, each process has its own GPU
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"the device {name!r} is not available: {cause:.200}") from error
    return device


def _accelerator() -> str | None:
    backends = {"cuda": torch.cuda, "xpu": torch.xpu, "mps": torch.backends.mps}
    return next((name for name, backend in backends.items() if backend.is_available()), None)

"""A training run uses one device, or under torchrun one device for each process."""

import os
import warnings
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import patch_environment
from transformers import TrainingArguments


class OneDeviceArguments(TrainingArguments):
    """These arguments keep `Trainer` on one device. By itself, it would use every GPU."""

    @property
    def n_gpu(self) -> int:
        return min(1, super().n_gpu)

    @property
    def device(self) -> torch.device:
        _ = super().device  # which sets up `distributed_state`
        return self.distributed_state.device


def has_fast_bf16(device: torch.device) -> bool:
    """Tell whether a device computes in bf16 natively. A T4 or V100 only emulates it, slowly."""
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def warn_of_idle_gpus(device: torch.device) -> None:
    gpus = torch.cuda.device_count() if device.type == "cuda" else 0
    if gpus > 1 and "WORLD_SIZE" not in os.environ:
        advice = f"`torchrun --nproc-per-node {gpus} -m elmo_hf_cli ...` uses them all"
        warnings.warn(f"training on one of {gpus} GPUs, {device}: {advice}", stacklevel=2)


def training_arguments(output: Path, device: torch.device, **options: Any) -> TrainingArguments:
    """Make the arguments of a `Trainer` that runs on this device, and reports nothing itself."""
    warn_of_idle_gpus(device)
    with patch_environment(accelerate_torch_device=str(device)):
        return OneDeviceArguments(
            str(output),
            use_cpu=device.type == "cpu",
            dataloader_pin_memory=device.type == "cuda",
            ddp_find_unused_parameters=False,
            remove_unused_columns=False,
            lr_scheduler_type="linear",
            disable_tqdm=True,
            report_to="none",
            **options,
        )

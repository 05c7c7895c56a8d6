"""Describe this installation, for a bug report."""

import platform
import sysconfig
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import torch

from elmo_hf.engines.cpu.native import BUILDS, best_build
from elmo_hf.engines.eligibility import why_ineligible
from elmo_hf.model.modeling_elmo import ElmoModel
from elmo_hf.published import resolve
from elmo_hf.runtime.loading import load_model
from elmo_hf_settings import MODEL, PRECISION

PACKAGES = ["transformers", "tokenizers", "accelerate", "huggingface-hub", "numpy"]


def describe_environment(
    model: str | Path = MODEL, device: str | None = None, precision: str = PRECISION
) -> dict[str, str]:
    """Report the versions, the devices, the engine that runs a model, and why no faster one does.

    The arguments are those of `load`.

    >>> describe_environment(device="cpu")["device"]
    'cpu'
    """
    encoder, _ = load_model(ElmoModel, resolve(model), device, precision)
    gpus = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    if torch.backends.mps.is_available():
        gpus.append("mps")
    vectors, threads = torch.backends.cpu.get_cpu_capability(), torch.get_num_threads()
    return {
        "elmo-hf": version("elmo-hf"),
        "Python": f"{platform.python_version()} on {platform.platform()}",
        "torch": torch.__version__,
        **{name: version(name) for name in PACKAGES},
        "CPU": f"{platform.machine()}, {vectors}, {threads} threads",
        "GPUs": ", ".join(gpus) or "none",
        "device": str(encoder.device),
        "precision": "fp32" if precision == "int8" and not encoder.bilm.int8 else precision,
        "engine": _engine(encoder),
    }


def _engine(model: ElmoModel) -> str:
    if reason := why_ineligible(model.bilm):
        return f"reference, because {reason}"
    if best_build():
        return "cpu, with the C kernels"
    if sysconfig.get_platform() != "linux-x86_64":
        cause = "exist only for x86-64 Linux"
    elif not any(find_spec(f"elmo_hf._kernels_{name}") for name in BUILDS):
        cause = "were not built: install the manylinux wheel, or install again with gcc at hand"
    elif torch.backends.cpu.get_cpu_capability().lower() not in BUILDS:
        cause = "need a CPU with AVX2"
    else:
        cause = "did not load: they need the OpenMP of torch, which this build of it lacks"
    return f"portable, because the C kernels {cause}"

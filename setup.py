"""Builds the optional C kernels. All else is in pyproject.toml."""

import sysconfig
from pathlib import Path

from setuptools import Extension, setup

SOURCES = Path("elmo_hf/csrc")

kernels = Extension(
    "elmo_hf._kernels",  # a plain library, which native.py opens with ctypes
    sources=sorted(map(str, SOURCES.glob("*.c"))),
    depends=sorted(map(str, SOURCES.glob("*.h"))),
    # OpenMP is not linked: the kernels use torch's, and so its threads.
    extra_compile_args=["-O3", "-g0", "-mavx2", "-mfma", "-fopenmp"],
    py_limited_api=True,
    optional=True,
)

setup(
    ext_modules=[kernels] if sysconfig.get_platform() == "linux-x86_64" else [],
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)

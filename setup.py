"""Builds the optional C kernels, unless ELMO_HF_PURE is set. All else is in pyproject.toml."""

import os
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCES = Path("elmo_hf/engines/cpu/csrc")
FLAGS = {  # each build may fail by itself, as with a compiler that is older than its instructions
    "avx2": ["-mavx2"],
    "avx2_vnni": ["-mavx2", "-mavxvnni"],
    "avx512": ["-mavx512bw", "-mavx512dq"],
    "avx512_vnni": ["-mavx512bw", "-mavx512dq", "-mavx512vnni"],
}

kernels = [
    Extension(
        f"elmo_hf._kernels_{name}",  # a plain library, which native.py opens with ctypes
        sources=sorted(map(str, SOURCES.glob("*.c"))),
        depends=sorted(map(str, SOURCES.glob("*.h"))),
        # OpenMP is not linked: the kernels use torch's, and so its threads. To pass a tile's sums
        # to memcpy, clang would keep them out of the registers.
        extra_compile_args=["-O3", "-g0", "-fopenmp", "-fno-builtin-memcpy", "-mfma", *flags],
        py_limited_api=True,
        optional=True,
    )
    for name, flags in FLAGS.items()
]


class BuildInTurn(build_ext):
    def build_extensions(self) -> None:
        self.parallel = False  # the libraries' object files have the same names
        super().build_extensions()
        report(any(Path(self.get_ext_fullpath(x.name)).exists() for x in self.extensions))


def report(built: bool) -> None:
    engine = "cpu, with the C kernels" if built else "portable, without the C kernels"
    print(f"elmo-hf: the engine will be {engine}; `elmo-hf env` shows the one in use")


wanted = sysconfig.get_platform() == "linux-x86_64" and not os.environ.get("ELMO_HF_PURE")
if not wanted:
    report(False)
setup(
    cmdclass={"build_ext": BuildInTurn},
    ext_modules=kernels if wanted else [],
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)

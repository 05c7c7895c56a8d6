"""Builds the optional C kernels, unless ELMO_HF_PURE is set, and completes the bundled model."""

import os
import shutil
import sysconfig
from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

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
        libraries=["m"],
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


class BuildWithAWholeFolder(build_py):
    """The bundled model is a saved folder, and so holds its source. Git has that only once."""

    def run(self) -> None:
        for stale in Path("elmo_hf/bundled").glob("*/*.py"):
            stale.unlink()
        for file in Path("elmo_hf/model").glob("[!_]*.py"):
            target = Path("elmo_hf/bundled/english-tiny", file.name)
            if os.name == "posix":  # so that a checkout's follow its edits. A wheel gets copies
                target.symlink_to(Path("../../model", file.name))
            else:
                shutil.copyfile(file, target)
        super().run()


def report(built: bool) -> None:
    engine = "cpu, with the C kernels" if built else "portable, without the C kernels"
    print(f"elmo-hf: the engine will be {engine}; `elmo-hf env` shows the one in use")


wanted = sysconfig.get_platform() == "linux-x86_64" and not os.environ.get("ELMO_HF_PURE")
if not wanted:
    report(False)
setup(
    packages=[*find_packages(include=["elmo_hf*"]), "elmo_hf.conversion"],
    cmdclass={"build_ext": BuildInTurn, "build_py": BuildWithAWholeFolder},
    ext_modules=kernels if wanted else [],
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)

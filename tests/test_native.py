"""The C kernels against torch, at shapes that end inside a vector, a tile, a panel or a block."""

import ctypes
import mmap
import shutil
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from helpers import needs_c_kernels
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from elmo_hf import native

pytestmark = pytest.mark.usefixtures("two_threads")
library = native.library.__wrapped__  # past its cache

FLAGS = {  # by which Linux says that a CPU can run each build
    "avx2": "avx2",
    "avx2_vnni": "avx_vnni",
    "avx512": "avx512bw",
    "avx512_vnni": "avx512_vnni",
}
CPU = torch.backends.cpu.get_cpu_capability().lower()
ROWS = st.integers(0, 26) | st.sampled_from([97, 131, 260])
SIZES = st.integers(1, 140) | st.sampled_from([511, 512, 513, 1100])
LIMITS = st.sampled_from([None, 0.5, 3])


def can_run(build):
    return FLAGS[build] in Path("/proc/cpuinfo").read_text().split()


@pytest.fixture(scope="module", params=FLAGS)
def each_build(request):
    build = native.open_build(request.param)
    if not (build and can_run(request.param)):
        pytest.skip(f"this CPU, or the compiler, has no {request.param}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(native, "library", lambda: build)
        yield


def fenced(values):
    """A copy that ends where memory does, so that a kernel that goes past it crashes."""
    size = values.numel() * 4
    end = size + -size % mmap.PAGESIZE
    memory = torch.frombuffer(mmap.mmap(-1, end + mmap.PAGESIZE), dtype=torch.float32)
    assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.data_ptr() + end), 1, 0)
    return memory[(end - size) // 4 : end // 4].view(values.shape).copy_(values)


def check_product(product, x, expected, add):
    padded = fenced(torch.full((len(x), 3 + expected.shape[1]), 1.0 if add else torch.nan))
    before = padded[:, :3].clone()
    product(fenced(x), padded[:, 3:], add)
    assert_close(padded[:, 3:], expected.float() + add, atol=2e-4, rtol=1e-5)
    assert_close(padded[:, :3], before, equal_nan=True)


@pytest.mark.skipif(
    sysconfig.get_platform() != "linux-x86_64" or not shutil.which("gcc") or CPU not in FLAGS,
    reason="the C kernels need Linux, gcc and AVX2",
)
def test_the_kernels_are_built_where_they_can_be():
    assert native.has_kernels(), "`pip install -v -e .` shows why they did not build"


@needs_c_kernels
@pytest.mark.usefixtures("each_build")
@given(ROWS, SIZES, SIZES, st.booleans(), st.booleans())
def test_floats_are_multiplied_as_torch_does(rows, inputs, outputs, biased, add):
    torch.manual_seed(0)
    x, weight, bias = torch.randn(rows, inputs), torch.randn(outputs, inputs), torch.randn(outputs)
    product = native.FloatProduct(fenced(weight), fenced(bias) if biased else None)
    for _ in "forwards", "backwards":
        check_product(product, x, x.double() @ weight.double().T + biased * bias, add)


@needs_c_kernels
@pytest.mark.usefixtures("each_build")
@given(ROWS, SIZES, SIZES, st.booleans(), st.booleans())
def test_integers_are_multiplied_exactly(rows, inputs, outputs, biased, add):
    torch.manual_seed(0)
    x, levels = torch.randint(-127, 128, (rows, inputs)), torch.randint(-32, 33, (outputs, inputs))
    x[:, -1] = -127  # so that a level is 1
    steps, bias = torch.rand(outputs) / 1000, fenced(torch.randn(outputs))
    weight = native.IntegerWeight(levels.to(torch.int8), steps)
    expected = (x @ levels.T) * steps.double() + biased * bias
    check_product(lambda *y: weight.product(bias if biased else None, *y), x.float(), expected, add)


@needs_c_kernels
@pytest.mark.usefixtures("each_build")
@given(ROWS, SIZES, LIMITS, st.sampled_from([1e-3, 1, 10, 1e6, torch.inf]))
def test_the_cell_advances_by_the_equations(rows, size, limit, scale):
    torch.manual_seed(0)
    gates, cell = fenced(scale * torch.randn(rows, 4 * size)), fenced(torch.randn(rows, size))
    write, candidate, forget, read = gates.double().chunk(4, dim=1)
    expected = (forget + 1).sigmoid() * cell + write.sigmoid() * candidate.tanh()
    expected = expected.clamp(-limit, limit) if limit else expected
    out = native.advance_cell(gates, cell, fenced(torch.zeros(rows, size)), limit)
    assert_close(cell.double(), expected, atol=1e-6, rtol=0)
    assert_close(out.double(), read.sigmoid() * expected.tanh(), atol=1e-6, rtol=0)


@needs_c_kernels
def test_a_nan_spoils_its_own_row_alone(each_build):
    x = torch.ones(3, 20)
    x[1, ::5] = torch.nan
    integers = native.IntegerWeight(torch.ones(5, 20, dtype=torch.int8), torch.ones(5))
    for out in (
        integers.product(None, x, torch.empty(3, 5)),
        native.advance_cell(x, torch.ones(3, 5), torch.empty(3, 5), 3),
    ):
        assert out.isnan().any(1).tolist() == [False, True, False]


@needs_c_kernels
@pytest.mark.parametrize("rows", [1, 12])
def test_inputs_may_lie_in_any_order(rows):
    weight = torch.randn(9, 7).T
    product = native.FloatProduct(weight, None)
    for x in torch.randn(9, rows).T, torch.randn(9).expand(rows, 9):
        assert_close(product(x, torch.empty(rows, 7)), x @ weight.T)


@needs_c_kernels
@pytest.mark.parametrize(
    "wrong",
    [
        {"x": torch.ones(2, 5)},
        {"x": torch.ones(2, 4).half()},
        {"x": torch.ones(2, 4, device="meta")},
        {"weight": torch.ones(3, 4).bfloat16()},
        {"bias": torch.ones(2)},
        {"out": torch.ones(1, 3)},
        {"out": torch.ones(3, 2).T},
    ],
)
def test_what_a_kernel_would_misread_is_refused(wrong):
    right = {"x": torch.ones(2, 4), "weight": torch.ones(3, 4), "bias": None}
    x, weight, bias, out = (right | {"out": torch.ones(2, 3)} | wrong).values()
    with pytest.raises(RuntimeError, match="expected rows of float32"):
        native.FloatProduct(weight, bias)(x, out)


@pytest.mark.parametrize("found", [None, find_spec("elmo_hf.native")])  # which is no library
def test_a_library_that_is_absent_or_does_not_open_is_left_out(found, monkeypatch):
    monkeypatch.setattr(native, "find_spec", lambda _: found)
    assert library() is None


@needs_c_kernels
@pytest.mark.parametrize("name", ["avx2_vnni", "avx512_vnni"])
def test_a_build_finds_vnni_where_linux_does(name):
    build = native.open_build(name)
    if not (build and can_run(name.removesuffix("_vnni"))):
        pytest.skip("this CPU, or the compiler, has no such vectors")
    assert build.cpu_has_vnni() == can_run(name)


@pytest.mark.parametrize(
    ("cpu", "vnni", "built", "chosen"),
    [
        ("DEFAULT", True, FLAGS, None),
        ("AVX2", False, FLAGS, "avx2"),
        ("AVX2", True, FLAGS, "avx2_vnni"),
        ("AVX2", True, ["avx2", "avx512", "avx512_vnni"], "avx2"),
        ("AVX512", False, FLAGS, "avx512"),
        ("AVX512", True, FLAGS, "avx512_vnni"),
    ],
)
def test_the_cpu_decides_which_build_runs(cpu, vnni, built, chosen, monkeypatch):
    builds = {name: SimpleNamespace(name=name, cpu_has_vnni=lambda: vnni) for name in built}
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: cpu)
    monkeypatch.setattr(native, "open_build", builds.get)
    assert library() == builds.get(chosen)

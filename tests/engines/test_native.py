"""The C kernels against torch, at shapes that end inside a vector, a tile, a panel or a block."""

import ctypes
import mmap
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import elmo_hf
from elmo_hf.engines.cpu import native
from elmo_hf.engines.cpu.int8 import is_exact
from elmo_hf.engines.cpu.kernels import PORTABLE, Block, PreparedLstm
from elmo_hf.engines.cpu.recurrence import run_lstm
from elmo_hf.engines.packing import Packing, Steps, merge_prefixes
from elmo_hf.model.crf import best_path_logits, sweep_both_ways
from elmo_hf.model.features import CharacterFeatures
from elmo_hf.model.padding import leading
from elmo_hf.model.word_encoder import WordEncoder

from support.models import needs_c_kernels

pytestmark = pytest.mark.usefixtures("two_threads")

FLAGS = {  # by which Linux says that a CPU can run each build
    "avx2": "avx2",
    "avx2_vnni": "avx_vnni",
    "avx512": "avx512bw",
    "avx512_vnni": "avx512_vnni",
}
ROWS = st.integers(0, 26) | st.sampled_from([97, 131, 260])
SIZES = st.integers(1, 140) | st.sampled_from([511, 512, 513, 1100])
SMALL_SIZES = st.integers(1, 70)
BATCHES = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=5), min_size=1, max_size=9)
SPELLINGS = st.lists(st.lists(st.sampled_from([1, 2, 261]), max_size=6), min_size=1, max_size=4)
FILTERS = st.lists(st.tuples(st.integers(1, 6), SMALL_SIZES), min_size=1, max_size=2)
LIMITS = st.sampled_from([None, 0.5, 3])


def can_run(build):
    return FLAGS[build] in Path("/proc/cpuinfo").read_text().split()


@pytest.fixture(scope="module", params=FLAGS)
def build(request):
    if not (native.best_build() and can_run(request.param)):
        pytest.skip(f"this CPU has no {request.param}, or the C kernels are not built")
    return native.open_build(request.param) or pytest.skip(f"{request.param} is not built")


def fenced(values):
    """A copy that ends where memory does, so that a kernel that goes past it crashes."""
    size = values.numel() * 4
    end = size + -size % mmap.PAGESIZE
    memory = torch.frombuffer(mmap.mmap(-1, end + mmap.PAGESIZE), dtype=torch.float32)
    assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.data_ptr() + end), 1, 0)
    return memory[(end - size) // 4 : end // 4].view(values.shape).copy_(values)


def check_product(product, x, expected):
    padded = fenced(torch.full((len(x), 3 + expected.shape[1]), torch.nan))
    product(fenced(x), padded[:, 3:])
    assert_close(padded[:, 3:], expected.float(), atol=2e-4, rtol=1e-5)
    assert padded[:, :3].isnan().all()


def one_step(build, gates, cell, limit):
    """Advance a cell by its gates alone, and return its output."""
    rows, size = cell.shape
    nothing = build.floats(torch.zeros(4 * size, size), None)
    lstm = PreparedLstm(nothing, nothing, None, size, size, 1, 2, forget_bias=1, cell_clip=limit)
    out, scratch = fenced(torch.zeros(rows, size)), fenced(torch.zeros(rows, 6 * size))
    build.recur(lstm, Block(gates, np.arange(rows), *Steps([rows])), None, cell, out, scratch)
    return out


def random_lstm(kernels, inputs, size, cell_size, seed):
    """With a projection, it is like ELMo's, and without one it is like a head's."""
    torch.manual_seed(seed)

    def product(outputs, inputs):
        weight = torch.randn(outputs, inputs) / inputs**0.5
        return kernels.floats(fenced(weight), fenced(torch.randn(outputs)))

    products = product(4 * cell_size, inputs), product(4 * cell_size, size)
    if size == cell_size:
        return PreparedLstm(*products, None, size, size, candidate=2, forget=1, gain=0.5)
    return PreparedLstm(*products, product(size, cell_size), size, cell_size, 1, 2, 1, 1, 0.8, 0.7)


@pytest.mark.skipif(
    sysconfig.get_platform() != "linux-x86_64" or not shutil.which("gcc"),
    reason="the C kernels need x86-64 Linux and gcc",
)
@pytest.mark.parametrize("name", FLAGS)
def test_each_build_is_there_and_opens(name):
    version = subprocess.check_output(["gcc", "-dumpversion"], text=True)
    if name == "avx2_vnni" and int(version.split(".")[0]) < 11:
        pytest.skip("AVX-VNNI needs gcc 11")
    assert native.open_build(name), "`pip install -v -e .` shows why it did not build"


def test_each_build_passes_the_int8_probe(build):
    assert is_exact(build)


@given(ROWS, SIZES, SIZES, st.booleans())
def test_floats_are_multiplied_as_torch_does(build, rows, inputs, outputs, biased):
    torch.manual_seed(0)
    x, weight, bias = torch.randn(rows, inputs), torch.randn(outputs, inputs), torch.randn(outputs)
    product = build.floats(fenced(weight), fenced(bias) if biased else None)
    check_product(product, x, x.double() @ weight.double().T + biased * bias)


@given(ROWS, SIZES, SIZES, st.booleans())
def test_integers_are_multiplied_exactly(build, rows, inputs, outputs, biased):
    torch.manual_seed(0)
    x, levels = torch.randint(-127, 128, (rows, inputs)), torch.randint(-32, 33, (outputs, inputs))
    x[:, -1] = -127  # so that a level is 1
    steps, bias = torch.rand(outputs) / 1000, fenced(torch.randn(outputs))
    product = build.integers(levels.to(torch.int8), steps, bias if biased else None)
    check_product(product, x.float(), (x @ levels.T) * steps.double() + biased * bias)


@given(ROWS, SIZES, LIMITS, st.sampled_from([1e-3, 1, 10, 1e6, torch.inf]))
def test_the_cell_advances_by_the_equations(build, rows, size, limit, scale):
    torch.manual_seed(0)
    gates, cell = fenced(scale * torch.randn(rows, 4 * size)), fenced(torch.randn(rows, size))
    write, candidate, forget, read = gates.double().chunk(4, dim=1)
    expected = (forget + 1).sigmoid() * cell + write.sigmoid() * candidate.tanh()
    expected = expected.clamp(-limit, limit) if limit else expected
    out = one_step(build, gates, cell, limit)
    assert_close(cell.double(), expected, atol=1e-6, rtol=0)
    assert_close(out.double(), read.sigmoid() * expected.tanh(), atol=1e-6, rtol=0)


@given(BATCHES, SMALL_SIZES, SMALL_SIZES, st.booleans())
def test_a_recurrence_gives_what_torchs_kernels_do(build, batch, size, cell_size, projects):
    packing = Packing(torch.tensor([len(words) for words in batch]), 5)
    padded = torch.tensor([words + [0] * (5 - len(words)) for words in batch])
    rows, steps, _ = merge_prefixes(packing.pack(0, padded), packing.sizes)
    shape, table = (size, cell_size if projects else size), fenced(torch.randn(3, 7))
    found, expected = (
        run_lstm(kernels, random_lstm(kernels, 7, *shape, seed=0), table, rows, steps)[0]
        for kernels in (build, PORTABLE)
    )
    assert_close(found, expected, atol=2e-5, rtol=0)


@given(st.integers(2, 8), SMALL_SIZES, SMALL_SIZES, st.booleans())
def test_one_sentence_is_read_from_either_end(build, words, size, cell_size, closed):
    def stack(kernels, seed):
        return [random_lstm(kernels, n, size, cell_size, seed + n) for n in (7, size)]

    x, steps = fenced(torch.randn(1, words, 7)), words if closed else words - 1
    expected = torch.zeros(words, 5, size)
    for way, order in enumerate([torch.arange(steps), words - 1 - torch.arange(steps)]):
        (first, second), rows = stack(PORTABLE, way), (np.arange(steps), Steps([1] * steps))
        below, _ = run_lstm(PORTABLE, first, x[0, order], *rows)
        expected[order, 1 + way] = below
        expected[order, 3 + way] = below + run_lstm(PORTABLE, second, below, *rows)[0]
    read = build.sentence_reader([stack(build, 0), stack(build, 1)], skips=True)
    found = read(x, fenced(torch.zeros(1, words, 5 * size)), steps)
    assert_close(found.view_as(expected), expected, atol=2e-5, rtol=0)


def speller(build, encoder):
    layers = (x for x in encoder.modules() if isinstance(x, torch.nn.Linear))
    return build.word_speller(encoder, {x: build.floats(x.weight, x.bias) for x in layers})


@given(SPELLINGS, FILTERS, st.sampled_from(["relu", "tanh"]), st.integers(0, 2))
def test_characters_are_read_as_the_model_does(build, spellings, filters, activation, highways):
    torch.manual_seed(0)
    options = {"activation": activation, "num_highway_layers": highways}
    config = elmo_hf.ElmoConfig(filters=filters, char_feature_filters=filters, **options)
    ids = torch.tensor([[*word, *[0] * (6 - len(word))] for word in spellings])
    encoder, features = WordEncoder(config), CharacterFeatures(config)
    encoder.projection = torch.nn.Identity()
    features.set_gain(4)
    for weight in *encoder.parameters(), *features.parameters():
        weight.data = fenced(weight.data)
    assert_close(speller(build, encoder)(ids), encoder(ids))
    with elmo_hf.set_engine("reference"):
        assert_close(build.feature_speller(features)(ids[None]), features(ids[None]))


@given(st.lists(st.integers(0, 5), min_size=1, max_size=3), SMALL_SIZES, st.booleans())
def test_a_crf_is_swept_as_the_model_does(build, lengths, labels, sums):
    torch.manual_seed(0)
    emissions, transitions = 9 * torch.randn(len(lengths), 5, labels), torch.randn(2 * [labels + 1])
    transitions[transitions < -2] = -1e4
    arguments = fenced(emissions), torch.tensor(lengths), fenced(transitions)
    with elmo_hf.set_engine("reference"):
        expected = [*sweep_both_ways(*arguments, sums), best_path_logits(*arguments)]
    found = [*build.sweep_both_ways(*arguments, sums), build.best_path_logits(*arguments)]
    inside = leading(torch.tensor(lengths), 5)
    assert_close(*([x[inside] for x in y] for y in (found, expected)), atol=2e-5, rtol=1e-6)


def test_a_nan_spoils_its_own_row_alone(build):
    x = torch.ones(3, 20)
    x[1, ::5] = torch.nan
    integers = build.integers(torch.ones(5, 20, dtype=torch.int8), torch.ones(5), None)
    encoder = WordEncoder(elmo_hf.ElmoConfig(filters=[[1, 3]], num_highway_layers=0))
    encoder.characters.weight.data[2] = torch.nan
    for out in (
        integers(x, torch.empty(3, 5)),
        one_step(build, x, torch.ones(3, 5), 3),
        speller(build, encoder)(torch.tensor([[1, 3], [2, 3], [3, 1]])),
        build.sweep_both_ways(x.view(3, 4, 5), torch.tensor([4] * 3), torch.ones(6, 6), True)[2],
    ):
        assert out.isnan().any(1).tolist() == [False, True, False]


def test_an_index_that_is_out_of_range_is_refused(build):
    lstm, gates = random_lstm(build, 2, 2, 2, seed=0), torch.zeros(2, 8)
    spell = speller(build, WordEncoder(elmo_hf.ElmoConfig(filters=[[1, 3]])))

    def recur(slots, sizes, parents=()):
        state = None, torch.zeros(2, 2), torch.zeros(len(slots), 2), torch.zeros(2, 12)
        build.recur(lstm, Block(gates, np.array(slots), sizes, np.array(parents)), *state)

    for call in [
        lambda: recur([2], [1]),
        lambda: recur([0, 0, 0], [3]),
        lambda: recur([0], [1, 1]),
        lambda: recur([0, 0, 0], [1, 2]),
        lambda: recur([0, 0], [1, 1], parents=[0, 1]),
        lambda: spell(torch.tensor([[262]])),
        lambda: spell(torch.tensor([[-1]])),
        lambda: build.sweep_both_ways(gates[None], torch.tensor([3]), torch.zeros(9, 9), True),
    ]:
        with pytest.raises(IndexError, match="out of range"):
            call()


@needs_c_kernels
@pytest.mark.parametrize("rows", [1, 12])
def test_inputs_may_lie_in_any_order(rows):
    weight = torch.randn(7, 9)
    product = native.best_build().floats(weight, None)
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
        {"weight": torch.ones(4, 3).T},
        {"bias": torch.ones(2)},
        {"out": torch.ones(1, 3)},
        {"out": torch.ones(3, 2).T},
    ],
)
def test_what_a_kernel_would_misread_is_refused(wrong):
    right = {"x": torch.ones(2, 4), "weight": torch.ones(3, 4), "bias": None}
    x, weight, bias, out = (right | {"out": torch.ones(2, 3)} | wrong).values()
    with pytest.raises(RuntimeError, match="expected rows of float32"):
        native.best_build().floats(weight, bias)(x, out)


def test_a_library_that_is_absent_or_does_not_open_is_left_out(tmp_path, monkeypatch):
    (tmp_path / "_kernels_broken.so").write_text("no library")
    monkeypatch.setattr(elmo_hf, "__path__", [*elmo_hf.__path__, str(tmp_path)])
    assert native.open_build("absent") is native.open_build("broken") is None


@needs_c_kernels
def test_a_library_of_other_sources_is_left_out(monkeypatch):
    monkeypatch.setattr(native, "INTERFACE_VERSION", 0)
    with pytest.warns(UserWarning, match="out of date.*install again"):
        assert native.open_build("avx2") is None


@needs_c_kernels
@pytest.mark.parametrize("name", ["avx2_vnni", "avx512_vnni"])
def test_a_build_finds_vnni_where_linux_does(name):
    build = native.open_build(name)
    if not (build and can_run(name.removesuffix("_vnni"))):
        pytest.skip("this CPU, or the compiler, has no such vectors")
    assert build.library.cpu_has_vnni() == can_run(name)


@needs_c_kernels
@pytest.mark.parametrize("vectors", ["default", "avx2"])
def test_the_cpu_decides_which_build_runs(vectors, tmp_path):
    code = "from elmo_hf.engines.cpu.native import best_build as x; print(x() and x().library)"
    environment = {**os.environ, "ATEN_CPU_CAPABILITY": vectors}
    found = subprocess.check_output([sys.executable, "-c", code], env=environment, cwd=tmp_path)
    if vectors == "default":
        assert found == b"None\n"
    else:
        vnni = can_run(f"{vectors}_vnni") and native.open_build(f"{vectors}_vnni")
        assert f"_kernels_{vectors}{'_vnni' if vnni else ''}." in found.decode()

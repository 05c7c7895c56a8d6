import copy
import platform

import numpy as np
import pytest
import torch
from helpers import needs_c_kernels
from torch.testing import assert_close

import elmo_hf
from elmo_hf import int8, int8_kernels, native
from elmo_hf.int8_rounding import rounded

TEXTS = [
    "The committee met in Geneva on Tuesday, and didn't agree on much.",
    "Let's play baseball",
    "zoë paid €5 for 寿司 !!!",
    "",
]
PACKERS = [int8_kernels.fbgemm, int8_kernels.onednn]
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
needs_x86 = pytest.mark.skipif(not IS_X86, reason="this CPU has no int8 kernel")
needs_kernel = pytest.mark.usefixtures("each_kernel")


@pytest.fixture
def no_c_kernels(monkeypatch):
    monkeypatch.setattr(native, "library", lambda: None)


@pytest.fixture(
    params=[pytest.param(x, marks=needs_x86) for x in (*PACKERS, int8_kernels.by_height)]
    + [pytest.param(int8_kernels.native, marks=needs_c_kernels)]
)
def each_kernel(request, monkeypatch):
    """All run on any x86 CPU, whichever is faster there."""
    assert int8_kernels._works(request.param)
    monkeypatch.setattr(int8, "best_packer", lambda: request.param)
    # One row more than fbgemm is given, so that a tall product goes to both kernels of `by_height`.
    monkeypatch.setattr(int8_kernels, "ONEDNN_OUTPUTS", 24 * (int8_kernels.FBGEMM_ROWS + 1))


def quantized_layer():
    torch.manual_seed(0)
    layer = torch.nn.Linear(64, 24)
    int8.quantize(layer)
    return layer


def cosines(ours, exact):
    pairs = zip(ours, exact, strict=True)
    tensors = ((torch.tensor(x.vectors), torch.tensor(y.vectors)) for x, y in pairs)
    return torch.cat([torch.cosine_similarity(x, y, dim=2) for x, y in tensors], dim=1)


@needs_kernel
def test_the_bundled_models_vectors_stay_close():
    embedder = elmo_hf.load(precision="int8")
    together = embedder.embed(TEXTS)
    assert 0.995 < cosines(together, elmo_hf.load().embed(TEXTS)).min() < 0.99999
    assert cosines(together, [embedder.embed([text])[0] for text in TEXTS]).min() > 0.999


@needs_kernel
@torch.no_grad()
def test_a_row_has_its_own_scale_and_the_largest_numbers_do_not_saturate():
    layer, x = quantized_layer(), torch.randn(4, 64)
    x[1], x[2], x[3] = 1000 * x[1], 0, 3
    layer.weight[:2] = torch.tensor([[1.0], [-1.0]])
    assert layer(x).equal(torch.cat([layer(row[None]) for row in x]))
    assert_close(layer(x)[2], layer.bias)
    assert_close(layer(x)[3, :2], torch.tensor([192, -192]) + layer.bias[:2])


@needs_kernel
@torch.no_grad()
@pytest.mark.parametrize("bias", [True, False])
def test_a_tall_product_is_written_or_added_as_its_rows_would_be(bias):
    layer, x = quantized_layer(), torch.randn(2 * int8_kernels.FBGEMM_ROWS + 1, 64)
    layer.bias = layer.bias if bias else None
    expected = torch.stack([layer(row) for row in x])
    assert_close(layer(x), expected)
    assert_close(layer.own_product()(x, torch.ones(len(x), 24), add=True), expected + 1)


@needs_kernel
@pytest.mark.parametrize("change", ["load", "train", "edit", "double", "copy"])
def test_the_integers_follow_the_weights(change):
    layer, x = quantized_layer(), torch.randn(3, 64)
    with torch.no_grad():
        layer(x)
        if change == "edit":
            layer.weight.neg_()
    if change == "load":
        layer.load_state_dict(torch.nn.Linear(64, 24).state_dict())
    elif change == "train":
        layer(x).sum().backward()
        torch.optim.Adam(layer.parameters(), 0.2, fused=True).step()
    elif change == "double":
        layer, x = layer.double(), x.double()
    elif change == "copy":
        layer = copy.deepcopy(layer)
    with torch.no_grad():
        assert_close(layer(x), x @ layer.weight.T + layer.bias, atol=0.1, rtol=0)


@needs_kernel
def test_saving_keeps_the_exact_weights(model_folder, tmp_path):
    embedder = elmo_hf.load(model_folder, precision="int8")
    embedder.embed(TEXTS)
    embedder.model.save_pretrained(tmp_path)
    saved = elmo_hf.ElmoModel.from_pretrained(tmp_path).state_dict()
    assert_close(saved, elmo_hf.load(model_folder).model.state_dict(), atol=0, rtol=0)


@needs_kernel
def test_a_kernel_multiplies_the_rounded_numbers_exactly():
    torch.manual_seed(0)
    x, weight = torch.randint(-127, 128, (21, 64)), torch.randint(-30, 31, (600, 64))
    x[:, 0], weight[:, :8] = 127, torch.tensor([-124, 0, 0, 0, 0, 0, 0, 0])  # so that a step is 1
    near_x, near_weight = (
        y + (torch.rand(y.shape) - 0.5) * 0.6 * (y.abs() < 30) * (y != 0) for y in (x, weight)
    )
    product = int8.best_packer()(near_weight).product(None, near_x, torch.empty(21, 600))
    assert product.round().long().equal(x @ weight.T)


@needs_kernel
def test_no_sum_overflows_whichever_weights_are_large():
    torch.manual_seed(0)
    x = 127 * torch.cat([torch.ones(1, 64), torch.randn(9, 64).sign()])
    patterns = torch.cartesian_prod(*[torch.tensor([-1.0, 0, 1])] * 8).repeat(1, 8)
    levels, steps = rounded(patterns)
    product = int8.best_packer()(patterns).product(None, x, torch.empty(10, len(patterns)))
    assert_close(product, x @ levels.float().T * steps)


@needs_kernel
@torch.no_grad()
def test_a_layer_that_moves_to_a_machine_without_a_kernel_is_exact_there(monkeypatch):
    layer, x = quantized_layer(), torch.randn(3, 64)
    monkeypatch.setattr(int8, "best_packer", lambda: None)
    assert_close(layer(x), x @ layer.weight.T + layer.bias)


@pytest.mark.parametrize("vnni", [False, True])
def test_only_a_cpu_with_vnni_takes_onednns_kernel(vnni, monkeypatch, no_c_kernels):
    monkeypatch.setattr(torch.cpu, "_is_vnni_supported", lambda: vnni)
    monkeypatch.setattr(int8_kernels, "is_wanted", lambda: True)
    monkeypatch.setattr(int8_kernels, "_works", lambda _: True)
    assert int8_kernels.best_packer() is (int8_kernels.by_height if vnni else int8_kernels.fbgemm)


@pytest.mark.parametrize("vnni", [False, True])
def test_our_kernel_comes_before_torchs(vnni, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_vnni_supported", lambda: vnni)
    monkeypatch.setattr(int8_kernels, "has_kernels", lambda: True)
    assert int8_kernels.best_packer() is int8_kernels.native


@pytest.mark.parametrize("working", PACKERS)
def test_with_vnni_one_kernel_that_works_takes_every_height(working, monkeypatch, no_c_kernels):
    monkeypatch.setattr(torch.cpu, "_is_vnni_supported", lambda: True)
    monkeypatch.setattr(int8_kernels, "is_wanted", lambda: True)
    monkeypatch.setattr(int8_kernels, "_works", lambda packer: packer is working)
    assert int8_kernels.best_packer() is working


@needs_x86
def test_two_kernels_agree_and_each_is_packed_once_when_its_height_comes(monkeypatch):
    packed = []
    for pack in PACKERS:
        monkeypatch.setattr(int8_kernels, pack.__name__, lambda x, f=pack: packed.append(f) or f(x))
    torch.manual_seed(0)
    kernel = int8_kernels.by_height(torch.randn(24, 64))
    x = torch.randn(int8_kernels.FBGEMM_ROWS + 1, 64)
    scale = int8_kernels.largest(x)
    few = torch.cat(
        [kernel.multiply(*rows) for rows in zip(x.split(9), scale.split(9), strict=True)]
    )
    assert packed == PACKERS[:1]
    assert_close(kernel.multiply(x, scale), few)
    assert packed == PACKERS


def missing(_):
    return torch.ops.quantized.no_such_kernel()


def saturating(weight):
    return int8_kernels.Kernel(lambda x, _: (x @ weight.T).clamp(max=60), 1)


@pytest.mark.parametrize("broken", [missing, saturating])
def test_without_a_kernel_it_says_so_and_runs_in_fp32(
    broken, model_folder, monkeypatch, no_c_kernels
):
    for packer in PACKERS:
        monkeypatch.setattr(int8_kernels, packer.__name__, broken)
    with pytest.warns(UserWarning, match="running in fp32"):
        embedder = elmo_hf.load(model_folder, precision="int8")
    exact = elmo_hf.load(model_folder)
    np.testing.assert_array_equal(embedder.embed(TEXTS)[0], exact.embed(TEXTS)[0])

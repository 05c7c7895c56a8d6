import pytest
import torch
from torch.testing import assert_close

from elmo_hf import mkl, onednn, products

# Past their caches.
is_available, is_intel = onednn._is_available.__wrapped__, mkl.is_intel.__wrapped__


@pytest.mark.parametrize("add", [False, True])
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("outputs", [4160, 4159])  # the last tile is short; no tile divides it
@pytest.mark.usefixtures("two_threads", "each_library")
@torch.no_grad()
def test_a_large_product_equals_the_layers_at_every_height(outputs, bias, add):
    torch.manual_seed(0)
    layer = torch.nn.Linear(512, outputs, bias)
    assert layer.weight.numel() >= products.LARGE
    for rows in 1, 2, 3, 4, 5, 8, 9, 12, 13, 32, 33, 48, 49, 70:
        x, first = torch.randn(rows, 512), 1.0 if add else torch.nan
        padded = torch.full((rows, outputs + 16), first)
        products.prepared(layer)(x, padded[:, :outputs], add)
        assert_close(padded[:, :outputs], layer(x) + add)
        assert_close(padded[:, outputs:], torch.full((rows, 16), first), equal_nan=True)
        assert_close(products.apply(layer, x), layer(x))


@pytest.mark.parametrize("inputs, outputs", [(128, 4159), (1024, 128)])
@pytest.mark.usefixtures("two_threads", "each_library")
@torch.no_grad()
def test_a_small_layer_prepared_for_many_products_serves_every_height(inputs, outputs):
    torch.manual_seed(0)
    layer = torch.nn.Linear(inputs, outputs)
    assert layer.weight.numel() <= products.PACKED_WEIGHTS
    product = products.prepared(layer, [64] * products.PACKED_USES)
    for rows in 1, 4, 16, 17, 128, 385:
        x = torch.randn(rows, inputs)
        assert_close(product(x, torch.empty(rows, outputs)), layer(x))


@torch.no_grad()
def test_intel_takes_neither_amds_tiles_nor_onednn(monkeypatch):
    monkeypatch.setattr(products, "is_intel", lambda: True)
    monkeypatch.setattr(products, "has_kernels", lambda: False)
    monkeypatch.setattr(onednn, "_is_available", lambda: True)
    monkeypatch.setattr(products, "on_amd", None)
    monkeypatch.setattr(products, "multiply", None)
    layer = torch.nn.Linear(512, 4096)
    for x in torch.randn(57, 512).split([1, 16, 40]):
        assert_close(products.apply(layer, x), layer(x))


@pytest.mark.parametrize("maker", ["GenuineIntel", "AuthenticAMD"])
@pytest.mark.parametrize("linux", [True, False])
def test_the_maker_of_the_processor_is_found(maker, linux, monkeypatch, tmp_path):
    monkeypatch.setattr(mkl, "CPU_DESCRIPTION", tmp_path / "cpuinfo")
    if linux:
        mkl.CPU_DESCRIPTION.write_text(f"processor\t: 0\nvendor_id\t: {maker}\n")
    monkeypatch.setattr("platform.processor", lambda: "" if linux else f"Stepping 1, {maker}")
    assert is_intel() == (maker == "GenuineIntel")


def test_rows_are_filled_up_to_few_heights_and_by_little():
    heights = {rows: len(onednn.fill_up(torch.ones(rows, 1))) for rows in range(1, 4097)}
    assert len(set(heights.values())) < 64
    assert all(rows <= height <= max(rows + 15, rows * 9 / 8) for rows, height in heights.items())


@pytest.mark.parametrize(
    "product", [lambda x, _: torch.ops.mkldnn.no_such_kernel(x), lambda x, weight: x @ weight]
)
def test_a_missing_or_changed_operator_is_not_used(product, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    assert is_available() == torch.backends.mkldnn.is_available()
    monkeypatch.setattr(onednn, "multiply", product)
    assert not is_available()


def test_torchs_switch_turns_onednn_off(monkeypatch):
    monkeypatch.setattr(onednn, "_is_available", lambda: True)
    assert onednn.is_wanted()
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    assert not onednn.is_wanted()

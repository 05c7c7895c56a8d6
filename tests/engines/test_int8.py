import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from torch.nn import functional as F
from torch.testing import assert_close

import elmo_hf
from elmo_hf.engines.cpu import native
from elmo_hf.engines.cpu.int8 import is_exact, rounded
from elmo_hf.engines.cpu.kernels import PORTABLE, Kernels

from support.models import needs_c_kernels, needs_x86

TEXTS = [
    "The committee met in Geneva on Tuesday, and didn't agree on much.",
    "Let's play baseball",
    "zoë paid €5 for 寿司 !!!",
    "",
]
WEIGHTS = arrays(
    "f4", array_shapes(min_dims=2, max_dims=2, max_side=40), elements=st.floats(-9, 9, width=32)
)


@pytest.fixture(
    params=[
        pytest.param(PORTABLE, marks=needs_x86, id="portable"),
        pytest.param(native.best_build(), marks=needs_c_kernels, id="cpu"),
    ]
)
def kernels(request):
    return request.param


def cosines(ours, exact):
    pairs = zip(ours, exact, strict=True)
    tensors = ((torch.tensor(x.vectors), torch.tensor(y.vectors)) for x, y in pairs)
    return torch.cat([torch.cosine_similarity(x, y, dim=2) for x, y in tensors], dim=1)


def multiply(kernels, weight, x, bias=None):
    return kernels.integers(*rounded(weight), bias)(x, torch.empty(len(x), len(weight)))


@needs_x86
def test_the_bundled_models_vectors_stay_close(each_engine):
    embedder = elmo_hf.load(precision="int8")
    together = embedder.embed(TEXTS)
    assert 0.995 < cosines(together, elmo_hf.load().embed(TEXTS)).min() < 0.99999
    assert cosines(together, [embedder.embed([text])[0] for text in TEXTS]).min() > 0.999


def test_the_reference_and_training_use_the_exact_weights(model_folder):
    exact, rounding = (elmo_hf.load(model_folder, precision=x) for x in ("fp32", "int8"))
    inputs = exact.tokenizer(TEXTS, padding=True, return_tensors="pt")
    assert rounding.model(**inputs)[0].equal(exact.model(**inputs)[0])
    with elmo_hf.set_engine("reference"):
        np.testing.assert_array_equal(*(np.hstack(x.embed(TEXTS)) for x in (exact, rounding)))


@needs_x86
@pytest.mark.parametrize("change", ["load", "train", "edit", "data", "replace", "round trip"])
def test_the_integers_follow_the_weights(change, model_folder, each_engine):
    embedder, fresh = (elmo_hf.load(model_folder, precision="int8") for _ in range(2))
    model, before = embedder.model, np.hstack(embedder.embed(TEXTS))
    layer = model.bilm.forward_layers[1].recurrent
    if change == "load":
        layer.load_state_dict({"weight": -layer.weight})
    elif change == "train":
        model(**embedder.tokenizer(TEXTS[0], return_tensors="pt"))[0].sum().backward()
        torch.optim.Adam(model.parameters(), 0.2, fused=True).step()
    elif change == "edit":
        layer.weight.detach()[7, 3] = 2
    elif change == "data":
        layer.weight.data += 0.1
    elif change == "replace":
        layer.weight = torch.nn.Parameter(-layer.weight)
    else:
        model.bfloat16().float()
    fresh.model.load_state_dict(model.state_dict())
    after = np.hstack(embedder.embed(TEXTS))
    np.testing.assert_array_equal(after, np.hstack(fresh.embed(TEXTS)))
    assert not np.array_equal(after, before)


def test_saving_keeps_the_exact_weights(model_folder, tmp_path):
    embedder = elmo_hf.load(model_folder, precision="int8")
    embedder.embed(TEXTS)
    embedder.model.save_pretrained(tmp_path)
    saved = elmo_hf.ElmoModel.from_pretrained(tmp_path).state_dict()
    assert_close(saved, elmo_hf.load(model_folder).model.state_dict(), atol=0, rtol=0)


def test_a_row_has_its_own_scale(kernels):
    torch.manual_seed(0)
    weight, bias, x = torch.randn(24, 64), torch.randn(24), torch.randn(4, 64)
    x[1], x[2], x[3], weight[:2] = 1000 * x[1], 0, 3, torch.tensor([[1.0], [-1.0]])
    found = multiply(kernels, weight, x, bias)
    assert found.equal(torch.cat([multiply(kernels, weight, row[None], bias) for row in x]))
    assert_close(found[2], bias)
    assert_close(found[3, :2], torch.tensor([192, -192]) + bias[:2])


@pytest.mark.parametrize("rows", [21, 73, 500])
@pytest.mark.parametrize("biased", [True, False])
def test_a_kernel_multiplies_the_rounded_numbers_exactly(rows, biased, kernels):
    torch.manual_seed(0)
    x, weight = torch.randint(-127, 128, (rows, 64)), torch.randint(-30, 31, (600, 64))
    x[:, 0], weight[:, :8] = 127, torch.tensor([-124, 0, 0, 0, 0, 0, 0, 0])  # so that a step is 1
    near_x, near_weight = (
        y + (torch.rand(y.shape) - 0.5) * 0.6 * (y.abs() < 30) * (y != 0) for y in (x, weight)
    )
    product = kernels.integers(*rounded(near_weight), torch.arange(600.0) if biased else None)
    expected = x @ weight.T + biased * torch.arange(600)
    assert product(near_x, torch.ones(rows, 600)).round().long().equal(expected)
    if kernels is PORTABLE:  # whose recurrence adds to the gates
        assert product(near_x, torch.ones(rows, 600), add=True).round().long().equal(expected + 1)


def test_no_sum_overflows_whichever_weights_are_large(kernels):
    torch.manual_seed(0)
    x = 127 * torch.cat([torch.ones(1, 64), torch.randn(9, 64).sign()])
    patterns = torch.cartesian_prod(*[torch.tensor([-1.0, 0, 1])] * 8).repeat(1, 8)
    levels, steps = rounded(patterns)
    assert_close(multiply(kernels, patterns, x), x @ levels.float().T * steps)
    assert is_exact(kernels)


class Saturating:
    """Sums `count` products at a time in 16 bits, as x86 does without VNNI."""

    def __init__(self, count, limit=2**15 - 1):
        self.count, self.limit = count, limit

    def integers(self, levels, steps, bias):
        def product(x, out):
            sums = ((x[:, None] + 128) * levels).unflatten(2, (-1, self.count)).sum(3)
            return (sums.clamp(-self.limit, self.limit).sum(2) - 128 * levels.sum(1)) * steps

        return product


class Missing(Kernels):
    def integers(self, levels, steps, bias):
        return torch.ops.quantized.no_such_kernel()


def test_the_probe_refuses_a_kernel_that_is_missing_or_saturates_on_any_level():
    assert is_exact(Saturating(2))
    assert not any(map(is_exact, [Missing(), Saturating(4), Saturating(2, limit=255 * 123)]))


def test_without_a_kernel_it_says_so_and_runs_in_fp32(model_folder, monkeypatch):
    monkeypatch.setattr("elmo_hf.engines.PORTABLE", Missing())
    with elmo_hf.set_engine("portable"):
        with pytest.warns(UserWarning, match="running in fp32"):
            embedder = elmo_hf.load(model_folder, precision="int8")
        exact = elmo_hf.load(model_folder)
        np.testing.assert_array_equal(embedder.embed(TEXTS)[0], exact.embed(TEXTS)[0])


@given(WEIGHTS.map(torch.tensor))
def test_levels_are_near_their_weights_and_fit_16_bits_in_fours(weight):
    levels, steps = rounded(weight)
    assert (levels - weight / steps[:, None]).abs().max() < 0.751
    assert not levels[weight == 0].any()
    eights = F.pad(levels.long(), (0, -weight.shape[1] % 8)).reshape(-1, 8)
    for four in eights[:, [0, 1, 4, 5]], eights[:, [2, 3, 6, 7]]:
        assert 255 * torch.stack([four, -four]).relu().sum(2).max() < 2**15


def test_a_rows_errors_cancel_and_are_hardly_larger_for_it():
    torch.manual_seed(0)
    weight = torch.randn(300, 2048)
    levels, steps = rounded(weight)
    exact = weight / steps[:, None]
    ours, nearest = levels - exact, exact.round() - exact
    assert ours.sum(1).std() < nearest.sum(1).std() / 5
    assert ours.std() < 1.01 * nearest.std()

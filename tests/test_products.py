import pytest
import torch
from torch.testing import assert_close

from elmo_hf import products


@pytest.mark.parametrize("add", [False, True])
@pytest.mark.parametrize("outputs", [2112, 2111])  # the last tile is short; no tile divides it
@torch.no_grad()
def test_a_large_product_equals_the_layers_at_every_height(two_threads, outputs, add):
    torch.manual_seed(0)
    layer = torch.nn.Linear(1024, outputs)
    assert layer.weight.numel() >= products.LARGE
    for rows in 1, 2, 8, 9, 32, 33, 70:
        x, first = torch.randn(rows, 1024), 1.0 if add else torch.nan
        padded = torch.full((rows, outputs + 16), first)
        products.prepared(layer)(x, padded[:, :outputs], add)
        assert_close(padded[:, :outputs], layer(x) + add)
        assert_close(padded[:, outputs:], torch.full((rows, 16), first), equal_nan=True)
        assert_close(products.apply(layer, x), layer(x))

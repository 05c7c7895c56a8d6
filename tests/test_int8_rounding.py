import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from torch.nn import functional as F

from elmo_hf.int8_rounding import rounded

WEIGHTS = arrays(
    "f4",
    array_shapes(min_dims=2, max_dims=2, max_side=40),
    elements=st.floats(-9, 9, width=32, allow_subnormal=False),
)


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

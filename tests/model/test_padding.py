import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from elmo_hf.model.padding import close_up, distinct_rows, keep, spread_out


@given(st.lists(st.lists(st.sampled_from([0, 1, 256]), min_size=3, max_size=3), max_size=12))
def test_distinct_rows_are_distinct_and_rebuild_the_rest(rows):
    ids = torch.tensor(rows, dtype=torch.long).view(1, -1, 3)
    distinct, index = distinct_rows(ids)
    assert len(distinct) == len(set(map(tuple, rows)))
    assert distinct[index].equal(ids)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2)).map(torch.tensor))
def test_words_are_closed_up_in_order_and_go_back_to_their_places(mask):
    x = torch.arange(1, mask.numel() + 1).view_as(mask)
    closed = close_up(x, mask)
    for row, words, marked in zip(closed.tolist(), x, mask, strict=True):
        assert row == words[marked].tolist() + [0] * (closed.shape[1] - marked.sum())
    assert spread_out(closed, mask).equal(keep(x, mask))


def test_words_are_closed_up_without_a_sort_which_some_devices_get_wrong():
    with torch.profiler.profile() as profile:
        close_up(torch.ones(1, 3), torch.tensor([[True, False, True]]))
    assert not any("sort" in event.name for event in profile.events())

from hypothesis import given
from hypothesis import strategies as st

from elmo_hf.runtime import batching


@given(st.lists(st.tuples(st.sampled_from([0, 3, 30, 900, 6000]), st.integers(1, 250)), max_size=3))
def test_batches_hold_every_sentence_once_and_keep_to_their_limits(groups):
    window = [words for length, count in groups for words in [["a"] * length] * count]
    found = list(batching.batches([len(words) for words in window]))
    assert sorted(index for batch in found for index in batch) == list(range(len(window)))
    for lengths in ([len(window[index]) for index in batch] for batch in found if len(batch) > 1):
        assert len(lengths) <= batching.BATCH_SENTENCES
        assert sum(lengths) <= batching.BATCH_WORDS
        assert len(lengths) * max(lengths) <= 2 * batching.BATCH_WORDS


@given(st.sampled_from([1, 5000, 15_000, 10**6]), st.integers(0, 3000))
def test_windows_keep_the_order_and_end_as_soon_as_they_are_full(kinds, count):
    def is_full(window):
        words = [word for sentence in window for word in sentence]
        many = len(words) + len(window) >= batching.WINDOW_WORDS
        return many or len(set(words)) >= batching.WINDOW_DISTINCT

    sentences = [[str((20 * row + i) % kinds) for i in range(20)] for row in range(count)]
    found = list(batching.windows(sentences))
    assert [sentence for window in found for sentence in window] == sentences
    assert all(map(is_full, found[:-1]))
    assert not any(is_full(window[:-1]) for window in found)


@given(st.lists(st.lists(st.text("ab", max_size=9), max_size=4), max_size=12))
def test_each_group_gets_the_results_of_its_own_items(monkeypatch, groups):
    monkeypatch.setattr(batching, "WINDOW_WORDS", 20)
    found = batching.map_groups(lambda items: map(str.upper, items), groups, list, len)
    assert list(found) == [(group, [item.upper() for item in group]) for group in groups]

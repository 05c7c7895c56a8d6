from hypothesis import given
from hypothesis import strategies as st

from elmo_hf import batching


@given(st.lists(st.tuples(st.sampled_from([0, 3, 30, 900, 6000]), st.integers(1, 250)), max_size=3))
def test_batches_hold_every_sentence_once_and_keep_to_their_limits(groups):
    window = [words for length, count in groups for words in [["a"] * length] * count]
    found = list(batching.batches(window))
    assert sorted(index for batch in found for index in batch) == list(range(len(window)))
    for lengths in ([len(window[index]) for index in batch] for batch in found if len(batch) > 1):
        assert len(lengths) <= batching.BATCH_SENTENCES
        assert sum(lengths) <= batching.BATCH_WORDS
        assert len(lengths) * max(lengths) <= 2 * batching.BATCH_WORDS

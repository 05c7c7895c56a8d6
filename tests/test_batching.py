from helpers import TAGGER_TOKENIZER
from hypothesis import given
from hypothesis import strategies as st

from elmo_hf import ElmoTokenizer, batching

WITH_TABLE = ElmoTokenizer(vocabulary=["<S>", "</S>", "<UNK>", "a"], gives_vocab_ids=True)
WORDS = st.sampled_from(["a", "", "New York"]) | st.text(max_size=4)


@given(st.lists(st.lists(WORDS, max_size=5), min_size=1, max_size=4))
def test_spelling_each_word_once_gives_what_the_tokenizer_does(batch):
    for tokenizer, keys in (
        (TAGGER_TOKENIZER, ["char_ids"]),
        (WITH_TABLE, ["char_ids", "vocab_ids"]),
    ):
        spelled, encoded = batching.spell(tokenizer, batch), batching.encode(tokenizer, batch)
        assert sorted(spelled) == keys
        assert all(spelled[key].equal(encoded[key]) for key in keys)


@given(st.lists(st.tuples(st.sampled_from([0, 3, 30, 900, 6000]), st.integers(1, 250)), max_size=3))
def test_batches_hold_every_sentence_once_and_keep_to_their_limits(groups):
    window = [words for length, count in groups for words in [["a"] * length] * count]
    found = list(batching.batches(window))
    assert sorted(index for batch in found for index in batch) == list(range(len(window)))
    for lengths in ([len(window[index]) for index in batch] for batch in found if len(batch) > 1):
        assert len(lengths) <= batching.BATCH_SENTENCES
        assert sum(lengths) <= batching.BATCH_WORDS
        assert len(lengths) * max(lengths) <= 2 * batching.BATCH_WORDS

"""A batch is made from its distinct words, and must be what the tokenizer gives for its texts."""

from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from elmo_hf import ElmoTokenizer
from elmo_hf.tasks.runner import Item, tokenized

from support.models import VOCABULARY

TOKENIZER = ElmoTokenizer(vocabulary=VOCABULARY, gives_vocab_ids=True, feature_words=["a", "b"])
TOKENIZER.add_tokens("[X]")
TOKENIZER.padding_side = "left"
WORDS = st.lists(st.sampled_from(["a", "A", "", "[X]", "<pad>"]) | st.text(max_size=3), max_size=6)


@given(st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=4), st.booleans())
def test_a_batch_is_what_the_tokenizer_gives(pairs, paired):
    texts = [list(side) for side in zip(*pairs, strict=True)][: 2 if paired else 1]
    options = {"padding": True, "padding_side": "right", "return_tensors": "pt"}
    wanted = TOKENIZER(*texts, is_split_into_words=True, **options)
    items = [Item(list(own)) for own in zip(*texts, strict=True)]
    assert_close(tokenized(items, TOKENIZER).inputs, dict(wanted), check_dtype=False)

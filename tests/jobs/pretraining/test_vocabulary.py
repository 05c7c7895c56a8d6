from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from elmo_hf import ElmoTokenizer
from elmo_hf.jobs.pretraining.vocabulary import SPECIAL_WORDS, build_vocabulary, extend_vocabulary

from support.models import TOKENIZER

PRIVATE = [
    "jane.doe@example.com",
    "<jane+news@mail.example.co.uk>,",
    "mailto:jane@example.com",
    "jane_doe@localhost",
    "jürgen@müller.de",
    "jane @ example.com",
    "jane_doe @ example.com",
    "https://example.com/users/jane?token=abc#top",
    "(http://intranet/jane)",
    "http : / / example.com / users / jane",
    "WWW.Example.Com",
    "example.com/jane",
    "EXAMPLE.COM",
    "192.168.0.1",
    "90210",
    "AB123456",
    "555-123-4567",
    "(555) 123 4567",
    "(555) 123-4567",
    "4111 1111 1111 1111",
]


def test_the_vocabulary_ranks_the_tokenizers_words():
    lines = ["It's a cat, it's a dog.", "(a dog) isn't a cat's dog."]
    counts = Counter(word for line in lines for word in TOKENIZER.tokenize(line))
    vocabulary = build_vocabulary(lines, 100, TOKENIZER)
    assert vocabulary[:3] == ["<S>", "</S>", "<UNK>"]
    assert [counts[word] for word in vocabulary[3:]] == sorted(counts.values(), reverse=True)
    assert build_vocabulary(["<UNK> <UNK> a. a. b"], 4, tokenizer=None)[3:] == ["a."]


@pytest.mark.parametrize("tokenizer", [TOKENIZER, None])
def test_no_part_of_an_address_or_a_long_number_is_kept(tokenizer):
    for private in PRIVATE:
        words = build_vocabulary([f"Use {private} now"], 100, tokenizer)[3:]
        assert {word for word in words if any(map(str.isalnum, word))} <= {"Use", "now"}, private
        assert {"Use", "now"} <= set(words), private


def test_short_numbers_and_abbreviations_are_kept():
    line = "In 1999, 2000 and May 12, 2020 the U.S. paid 1,000 or 3.14."
    line += " So (e.g. to a Ph.D. @ home) 1 2 3 4 5 6."
    assert set(build_vocabulary([line], 100, TOKENIZER)[3:]) == set(TOKENIZER.tokenize(line))


def test_an_address_takes_no_chinese_with_it():
    tokenizer = ElmoTokenizer(unspaced_scripts="split")
    words = build_vocabulary(["请写信到jane@example.com或看http://a.cn/b吧"], 100, tokenizer)
    assert set(words[3:]) == set("请写信到或看吧")


WORDS = st.text("abc", min_size=1, max_size=2)


@given(
    st.lists(WORDS, unique=True),
    st.dictionaries(WORDS, st.integers(1, 9)),
    st.none() | st.integers(4, 20),
)
def test_extending_keeps_every_old_word_that_there_is_room_for(old, counts, size):
    old = [*old, *SPECIAL_WORDS]
    words = extend_vocabulary(old, SPECIAL_WORDS, Counter(counts), size, limit=100)
    everything = {*old, *counts}
    assert len(words) == len(set(words)) == min(size or 100, len(everything))
    assert set(SPECIAL_WORDS) <= set(words) <= everything
    assert set(old) <= set(words) or size < len(old)


def test_the_new_texts_common_words_lead_and_its_rare_ones_come_last():
    old, counts = [*SPECIAL_WORDS, "the", "in", "of"], Counter(der=9, Haus=1, Hof=2, **{"in": 5})
    assert extend_vocabulary(old, SPECIAL_WORDS, counts, None, 3)[3:] == [
        *["der", "in"],
        *["the", "of"],
        "Hof",
    ]
    assert extend_vocabulary(old, SPECIAL_WORDS, counts, 5, 3)[3:] == ["der", "in"]

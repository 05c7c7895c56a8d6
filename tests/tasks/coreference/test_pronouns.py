import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from elmo_hf.tasks.coreference.predictor import Mention, ResolvedText


def resolved(marked, language="en"):
    """From a text in which <1 ... > is a mention of cluster 1."""
    text, opened, clusters = "", [], {}
    for piece in re.split(r"(<\d |>)", marked):
        if piece.startswith("<"):
            opened.append((piece, len(text)))
        elif piece == ">":
            key, start = opened.pop()
            clusters.setdefault(key, []).append(Mention(text[start:], start, len(text)))
        else:
            text += piece
    return ResolvedText(text, list(clusters.values()), language).resolved_text


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("<1 Ada> left. <1 She> took <1 her> hat.", "Ada left. Ada took Ada's hat."),
        ("<1 Ada>: I saw <1 her>, gave <1 her> a hat", "Ada: I saw Ada, gave Ada a hat"),
        ("When <1 he> left, <1 a man>, <1 Tom>, ran", "When Tom left, a man, Tom, ran"),
        ("<1 The dog> ate, so <1 it> slept", "The dog ate, so the dog slept"),
        ("I saw <1 a dog>. <1 Its> tail", "I saw a dog. A dog's tail"),
        ("<1 Boys> lose <1 their> hats. <1 They>'re wet", "Boys lose Boys' hats. Boys are wet"),
        ("<1 Ada's> hat is <1 hers>", "Ada's hat is Ada's"),
        ("<1 Ada\nKing, who wrote>. <1 She>", "Ada\nKing, who wrote. Ada King"),
        ("<1 Tom> met <2 <1 his> aunt>. <2 She>", "Tom met Tom's aunt. Tom's aunt"),
        ("<1 US> and <1 its> allies", "US and US's allies"),
    ],
)
def test_a_pronoun_becomes_its_name(marked, expected):
    assert resolved(marked) == expected


@pytest.mark.parametrize(
    "marked",
    [
        "<1 She> took <1 her> hat.",
        "<1 I> am here, said <1 Ada> to <1 herself>.",
        "<1 Ada> left, and <1 the writer> ran.",
        "<1 That> is <1 it>.",
    ],
)
def test_all_else_is_left_as_it_is(marked):
    assert resolved(marked) == re.sub(r"<\d |>", "", marked)


WORDS = st.lists(st.sampled_from(["her", "They", "'re", "Ada", "'s", ",", "(", "a"]), min_size=1)


@given(WORDS, st.lists(st.tuples(st.integers(0, 9), st.integers(0, 2), st.integers(0, 2))))
def test_any_clusters_leave_the_other_words_in_their_order(words, mentions):
    text, clusters = " ".join(words), [[], [], []]
    for first, more, cluster in mentions:
        if covered := " ".join(words[first : first + 1 + more]):
            start = sum(len(word) + 1 for word in words[:first])
            clusters[cluster].append(Mention(covered, start, start + len(covered)))
    found = iter(ResolvedText(text, clusters).resolved_text.split())
    assert all(word in found for word in words if word not in ("her", "They"))


def test_another_language_is_refused():
    with pytest.raises(ValueError, match="only in English, and the model is for de"):
        resolved("<1 Ada> ging. <1 Sie> lief.", "de")

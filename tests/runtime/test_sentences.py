import pytest
from hypothesis import given
from hypothesis import strategies as st

from elmo_hf import ElmoTokenizer
from elmo_hf.runtime.language import detect_language
from elmo_hf.runtime.sentences import MAX_WORDS, split_sentences
from elmo_hf.runtime.wrapping import group_lines

TOKENIZER = ElmoTokenizer()
TEXTS = st.text('aB. \n\r!"。é😀\x1b\u2028\ud800', max_size=80)


def sentences(text, **options):
    found = split_sentences(text, TOKENIZER.word_offsets(text), **options)
    return [text[words[0][0] : words[-1][1]] for words in found]


@pytest.mark.parametrize(
    "expected",
    [
        [
            'Mr. J. Smith said "Go!"',
            " ",
            "(He went.)",
            " ",
            "Really?!",
            " ",
            "Yes... maybe 3.5 did.",
        ],
        ["A heading", "\n", "The line of this paragraph is long, and ends at Ada\nLovelace."],
        ["This line is long enough, and ends a page at the", "\f", "name of Ada Lovelace."],
        ["a short line", "\r\n", "that goes on", "\n\n", "another"],
        ["他来了。", "", "她走了。"],
        ["Zoë 😀 left.", " ", "É went.", " ", "So did I."],
    ],
)
def test_documents_are_split_into_sentences(expected):
    assert sentences("".join(expected)) == expected[::2]


def test_in_text_that_is_not_wrapped_every_line_break_ends_one():
    lines = ["A heading", "The line of this paragraph is long, and ends at Ada", "Lovelace."]
    assert sentences("\n".join(lines), wrapped=False) == lines


def test_in_wrapped_text_only_a_blank_line_ends_one():
    found = sentences(
        "It was wrapped at Ada\nLovelace. A line\r\ngoes on\n \nanother", wrapped=True
    )
    assert found == ["It was wrapped at Ada\nLovelace.", "A line\r\ngoes on", "another"]


@pytest.mark.parametrize(
    "expected",
    [
        ["Sie mag Obst, z. B. Birnen.", "Er nicht."],
        ["Das kostet ca. 5 Euro bzw. Franken.", "Am 3. Oktober ist zu."],
        ["Wir trafen u. a. Prof. Weiler, d. h. Ottos Lehrer.", "Es regnete."],
    ],
)
def test_german_abbreviations_end_no_sentence(expected):
    assert sentences(" ".join(expected), language="de") == expected


@pytest.mark.parametrize("language", ["de-AT", "DE", "de_DE"])
def test_a_language_may_be_named_as_cards_name_it(language):
    text = "Das kostet ca. Fünf bzw. Sechs Euro."
    assert sentences(text, language=language) == [text]


def test_an_unknown_language_takes_the_usual_rules():
    assert sentences("It rained. We left.", language="qqq") == ["It rained.", "We left."]


def test_text_without_punctuation_is_cut():
    assert [len(x.split()) for x in sentences("a " * (MAX_WORDS + 1))] == [MAX_WORDS, 1]


@given(TEXTS, st.sampled_from([None, False, True]), st.sampled_from(["en", "de", "zh"]))
def test_splitting_loses_nothing(text, wrapped, language):
    words = TOKENIZER.word_offsets(text)
    assert [x for own in split_sentences(text, words, language, wrapped) for x in own] == words
    lines = text.splitlines(keepends=True)
    assert [line for group in group_lines(lines, wrapped) for line in group] == lines


def test_a_language_is_told_only_from_enough_text():
    text = (
        "Gestern sind wir mit dem alten Fahrrad über die Brücke zum Markt gefahren, weil unsere "
        "Nachbarin frische Äpfel und ein großes Brot brauchte. Danach hat es lange geregnet, aber "
        "niemand wollte schon nach Hause gehen. Am Abend kochte mein Bruder eine heiße Suppe, "
        "während seine Kinder im Garten spielten und der Hund unter einem Tisch schlief."
    )
    assert detect_language([text] * 4) == "de"
    assert detect_language([text]) is None

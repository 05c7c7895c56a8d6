import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from elmo_hf.runtime import wrapping
from elmo_hf.runtime.wrapping import group_lines

PROSE = (
    "When the harbour froze, Maria Lindqvist asked the Bank of Finland for a loan, and was told to "
    "wait until spring. She wrote to Dr. Okafor at the University of Cape Town instead. His answer "
    "reached Helsinki in March, with a cheque and a map of Table Bay."
)
GERMAN = (
    "Als der Hafen zufror, bat Maria Lindqvist die finnische Zentralbank um einen Kredit. Man "
    "sagte ihr, sie solle bis zum Frühling warten, und so schrieb sie nach Kapstadt."
)
HEADLINES = [
    "Harbour in Helsinki freezes for second winter",
    "Bank of Finland turns down shipping loans",
    "Lindqvist takes her plea to South Africa",
    "Will Cape Town come to the rescue?",
]


def sizes(lines, wrapped=None):
    return [len(group) for group in group_lines((f"{line}\n" for line in lines), wrapped)]


@pytest.mark.parametrize("text", [PROSE, GERMAN, PROSE.lower(), PROSE.removesuffix(".")])
def test_prose_is_joined_at_any_width(text):
    for width in range(24, 161):
        lines = textwrap.wrap(text, width)
        *earlier, _ = group_lines(lines)  # a break after a sentence may go either way
        assert all(group[-1].endswith(".") and not group[-1].endswith("Dr.") for group in earlier)


@pytest.mark.parametrize(
    "lines",
    [
        HEADLINES,
        HEADLINES[:2],
        [f"{line}." for line in HEADLINES[:3]],
        [line.lower() for line in HEADLINES[:3]],
        [f"- {line.lower()}." for line in HEADLINES[:3]],
        [f"{number}. {line}" for number, line in enumerate(HEADLINES, start=1)],
        ["Maria Lindqvist", "Chidi Okafor", "Helsinki", "Cape Town."],
        ["From: Maria Lindqvist of the Harbour Office", "Subject: The ice has not broken up."],
        [f"{line}\t12" for line in HEADLINES[:2]] + ["and so on."],
        [HEADLINES[0], "The ice is a metre thick."],
        [HEADLINES[0], PROSE],
    ],
)
def test_headlines_lists_and_whole_sentences_stay_apart(lines):
    assert sizes(lines) == [1] * len(lines)


def test_each_paragraph_is_decided_by_itself():
    wide, narrow = textwrap.wrap(PROSE, 72), textwrap.wrap(PROSE, 40)
    lines = [*HEADLINES, "", *wide, "", *narrow]
    assert sizes(lines) == [1, 1, 1, 1, 1, len(wide), 1, len(narrow)]
    assert sizes(lines, wrapped=True) == [5, len(wide) + 1, len(narrow)]
    assert sizes(lines, wrapped=False) == [1] * len(lines)


def test_headings_and_items_stay_apart_from_the_wrapped_lines_beside_them():
    body = textwrap.wrap(PROSE, 72)
    item = textwrap.wrap(PROSE, 72, initial_indent="* ", subsequent_indent="  ")
    assert sizes([*HEADLINES[:3], *body]) == [1, 1, 1, len(body)]
    assert sizes(["Dear Chidi,", *body, "Yours,", "Maria"]) == [1, len(body), 1, 1]
    assert sizes([*item, "* Ice", *item]) == [len(item), 1, len(item)]


def test_an_address_that_passes_the_margin_does_not_move_it():
    text = PROSE.replace("a loan", "a loan at https://example.org/" + "x" * 90)
    *_, last = sizes(textwrap.wrap(text, 40, break_long_words=False))
    assert last >= 5


def test_text_without_spaces_is_joined():
    assert sizes(textwrap.wrap("港口结冰以后她向银行申请贷款" * 8 + "。", 40)) == [3]


@given(st.lists(st.sampled_from([*HEADLINES, *textwrap.wrap(PROSE, 45), "", " ", "- a", "."])))
def test_no_line_is_lost_and_no_blank_one_is_crossed(lines):
    groups = list(group_lines(lines))
    assert [line for group in groups for line in group] == lines
    assert all(len(group) == 1 or all(map(str.strip, group)) for group in groups)


def test_an_endless_paragraph_is_not_waited_for(monkeypatch):
    monkeypatch.setattr(wrapping, "MAX_PARAGRAPH", 500)
    assert next(group_lines(iter(lambda: HEADLINES[0], None))) == HEADLINES[:1]

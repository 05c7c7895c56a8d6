import pytest

import elmo_hf
from elmo_hf.tasks import task_named
from elmo_hf.tasks.roles.data import Roles
from elmo_hf.tasks.spans import Span
from elmo_hf_settings.reading import ReadOptions

from support.shared import SHARED, needs_shared
from support.task_data import trained

TASK = task_named("roles")
CONLL = """\
#begin document (tale); part 000
tale 0 0 Ada   NNP (TOP(S(NP*) -    -  - - (PERSON) (ARG0*) (ARG0*) (1)
tale 0 1 tried VBD (VP*        try  01 - - *        (V*)    *       -
tale 0 2 to    TO  (S(VP*      -    -  - - *        (ARG1*  *       -
tale 0 3 give  VB  (VP*        give 08 - - *        *       (V*     -
tale 0 4 up    RP  *))))))     -    -  - - *        *)      *)      -

tale 0 0 Oh    UH  (TOP*)      -    -  - - *        -
#end document
"""


@pytest.fixture
def folder(tmp_path_factory):
    return trained("roles", tmp_path_factory)


def read(source):
    return TASK.read(source, "data", ReadOptions(), None)


def test_conll_2012_gives_a_frame_for_each_predicate(tmp_path):
    (tmp_path / "tale.gold_conll").write_text(CONLL)
    first, second = read(tmp_path / "tale.gold_conll").examples
    assert first.input == ["Ada", "tried", "to", "give", "up"]
    assert first.target == [
        Roles(1, [(0, 1, "ARG0"), (1, 2, "V"), (2, 5, "ARG1")]),
        Roles(3, [(0, 1, "ARG0"), (3, 5, "V")]),
    ]
    assert (second.input, second.target, second.place.number) == (["Oh"], [], 8)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("*)      *)      -", "*)      -", "line 6: 13 columns, where this sentence has 14"),
        ("*)      *)      -", "*       *)      -", "line 2: in column 12, a bracket"),
        ("(ARG1* ", "ARG1   ", "line 2: in column 12, a bracket"),
    ],
)
def test_a_damaged_sentence_is_named(old, new, message, tmp_path):
    (tmp_path / "tale.conll").write_text(CONLL.replace(old, new))
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "tale.conll")


@needs_shared
def test_propbank_is_read_whole():
    examples = read(SHARED / "data" / "roles" / "dev.conll.xz").examples
    assert len(examples) == 1974


def test_a_raw_text_gives_its_frames_with_offsets(folder):
    text = "Hello, Ada! Lise hated Oslo.\nEmmy loved Lima."
    [result] = elmo_hf.load_role_labeller(folder).label([text])
    parts = [[frame.predicate, *frame.arguments] for frame in result.frames]
    assert [[(x.text, x.role) for x in own] for own in parts] == [
        [("hated", "V"), ("Lise", "ARG0"), ("Oslo", "ARG1")],
        [("loved", "V"), ("Emmy", "ARG0"), ("Lima", "ARG1")],
    ]
    assert all(text[x.start : x.end] == x.text for own in parts for x in own)
    assert text[slice(*result.frames[0].sentence)] == "Lise hated Oslo."


def test_the_command_says_which_sentences_have_no_predicate(folder, tmp_path, cli):
    (tmp_path / "text").write_text("Hello, Ada! Lise hated Oslo.\n\nHello, Emmy!")
    assert cli("roles", tmp_path / "text", "--model", folder).out.splitlines() == [
        "Hello, Ada! (no predicate)",
        "[Lise ARG0] [hated V] [Oslo ARG1].",
        "",
        "Hello, Emmy! (no predicate)",
    ]


def test_roles_are_scored_with_true_predicates_and_with_found_ones():
    def frame(predicate, role, **options):
        return Roles(predicate, [Span(0, 1, role), Span(predicate, predicate + 1, "V")], **options)

    gold = [frame(1, "ARG0"), frame(2, "ARG0"), frame(3, "ARG0")]
    found = [frame(1, "ARG0"), frame(2, "ARG0", is_found=False), frame(3, "ARG1"), frame(4, "ARG0")]
    scores = TASK.score([gold], [found], None)
    assert scores["f1"] == pytest.approx(2 / 3)
    assert scores["predicates"]["f1"] == pytest.approx(2 / 3)
    assert scores["from_raw_words"]["f1"] == pytest.approx(1 / 3)


def test_two_frames_of_one_predicate_both_count():
    gold = [Roles(1, [Span(0, 1, role), Span(1, 2, "V")]) for role in ("ARG0", "ARG1")]
    scores = TASK.score([gold], [gold[:1]], None)
    assert (scores["support"], scores["recall"]) == (2, 0.5)

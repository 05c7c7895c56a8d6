import pytest

import elmo_hf
from elmo_hf.tasks import Example, task_named
from elmo_hf.tasks.roles.data import Roles
from elmo_hf.tasks.roles.predictor import Argument, Frame, FramedText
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


@pytest.mark.parametrize(
    ("gold", "found", "counts"),
    [  # srl-eval.pl gives these numbers of right, excess and missed arguments
        ("A1 V C-A1", "A1 V C-A1", (1, 0, 0)),
        ("A1 V C-A1", "A1 V O", (0, 1, 1)),
        ("A1 V C-A1", "A1 V A1", (0, 2, 1)),
        ("O V A1", "O V C-A1", (1, 0, 0)),
        ("A1 V A1 C-A1", "A1 V A1 O", (1, 1, 1)),
        ("C-A1 V A1", "A1 V A1", (2, 0, 0)),
        ("A1 V C-A1 C-A1", "A1 V O C-A1", (0, 1, 1)),
        ("A0 V A1 C-V", "A0 V A1 O", (2, 0, 0)),
        ("A0 V R-A0", "A0 V O", (1, 0, 1)),
    ],
)
def test_a_continued_argument_counts_once_and_only_if_all_its_pieces_are_right(gold, found, counts):
    def frames(roles):
        return [[Roles(1, [Span(i, i + 1, x) for i, x in enumerate(roles.split()) if x != "O"])]]

    right, excess, missed = counts
    scores = TASK.score(frames(gold), frames(found), None)
    assert scores["support"] == right + missed
    assert scores["f1"] == pytest.approx(2 * right / (2 * right + excess + missed))
    assert not any(role.startswith("C-") for role in scores["types"])


def frames_given(labeller, length, predicates):
    words = ["Lise", "hated", "Oslo", "."] * (length // 4)
    example = Example(words, [Roles(x, []) for x in predicates], None)
    [frames] = TASK.decode(labeller.runner, [example])
    return {frame.predicate: frame.spans for frame in frames}


def test_the_work_on_one_sentence_grows_in_step_with_its_length(folder):
    labeller, read_words = elmo_hf.load_role_labeller(folder), []

    def count(model, arguments, keywords):
        read_words[-1] += int(keywords["attention_mask"].sum())

    labeller.model.register_forward_pre_hook(count, with_kwargs=True)
    for length in 240, 960:
        read_words.append(0)
        frames_given(labeller, length, range(1, length, 4))
    assert 0 < read_words[1] < 5 * read_words[0]


def test_roles_in_a_very_long_sentence_are_those_of_the_words_around_the_predicate(folder):
    labeller = elmo_hf.load_role_labeller(folder)
    alone = frames_given(labeller, 112, [49])[49]
    assert len(alone) > 1
    moved = [Span(320 + start, 320 + end, role) for start, end, role in alone]
    assert frames_given(labeller, 600, [369])[369] == moved


def test_a_very_long_sentence_is_trained_on_in_windows(folder):
    labeller = elmo_hf.load_role_labeller(folder)
    labels = ["B-ARG0", *["I-ARG0"] * 499, "B-V", "B-ARG1", *["O"] * 498]
    data = read([([f"w{n}" for n in range(1000)], [labels])])
    config = labeller.model.config
    _, item = TASK.encode(data.examples, labeller.tokenizer, config)
    names, at = [config.label_names[x] for x in item.labels], item.marks.index(1)
    assert item.size < 200
    assert (item.texts[0][at], names[at : at + 2], names[0]) == ("w500", labels[500:502], "B-ARG0")


def test_a_frame_of_a_very_long_sentence_is_shown_with_the_words_around_it():
    text = "word " * 2000
    frame = Frame(Argument("word", "V", 5000, 5004), [], (0, len(text)))
    [view] = FramedText(text, [frame], [frame.sentence]).views()
    assert len(view.text) < 500

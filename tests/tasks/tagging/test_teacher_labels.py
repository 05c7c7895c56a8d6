"""A teacher's labels are matched to its student's."""

import pytest

from elmo_hf.tasks.tagging.teacher_labels import LabelMatch
from elmo_hf.tasks.word_labels import names_for


def entities(types):
    return names_for(f"B-{name}" for name in types.split())


def translated(said, student, given=None, adds_types=False):
    """The teacher has just the labels that it has `said`."""
    labels = list(dict.fromkeys(said.split()))
    match = LabelMatch(labels, student, given or {}, adds_types)
    return " ".join(match.translate(said.split()))


@pytest.mark.parametrize(
    ("said", "given"),
    [
        ("PER PER O LOC", None),
        ("person person none location", None),
        ("B-PERSON I-PERSON O B-GPE", None),
        ("B_Person L_Person O U_Fac", None),
        ("PER-B PER-I o LOC-B", None),
        ("I-PER I-PER O I-LOC", None),
        ("B-HUMAN I-HUMAN O B-CITY", {"HUMAN": "PER", "CITY": "LOC"}),
        ("B-HUMAN I-HUMAN O B-CITY", {"B-HUMAN": "B-PER", "B-CITY": "LOC"}),
        ("B-LOC I-LOC O B-PER", {"LOC": "PER", "PER": "LOC"}),
        ("B-PER I-PER B-GPE B-LOC", {"GPE": "O"}),
        ("L1 L2 L0 L3", {"L0": "O", "L1": "B-PER", "L2": "I-PER", "L3": "B-LOC"}),
    ],
)
def test_each_way_of_saying_it_gives_the_same_entities(said, given):
    assert translated(said, entities("PER LOC"), given) == "B-PER I-PER O B-LOC"


def test_neighbours_of_two_types_stay_apart_when_the_types_become_one():
    assert translated("GPE LOC O", entities("LOC")) == "B-LOC B-LOC O"


def test_a_student_of_plain_labels_gets_plain_labels():
    assert translated("B-PERSON I-PERSON B-MISC O", ["O", "PER"]) == "PER PER O O"
    assert translated("NOUN NOUN PRP$ VERB", ["NOUN", "PRP", "VERB"]) == "NOUN NOUN  VERB"


def test_without_labelled_data_the_teacher_gives_the_labels():
    assert translated("HUMAN HUMAN O GPE", [], {"HUMAN": "PER"}, True) == "B-PER I-PER O B-GPE"
    assert translated("NOUN NOUN VERB", [], None, True) == "NOUN NOUN VERB"
    assert translated("B-PERSON O B-DRUG", entities("PER"), None, True) == "B-PER O B-DRUG"
    assert translated("NOUN VERB", entities("PER"), None, True) == "O O"


@pytest.mark.parametrize(
    ("teacher", "student", "matches", "alternatives"),
    [
        ("PER", "PER DRUG", {"PER": ["PER"]}, {("O", "DRUG")}),
        ("LOC", "GPE", {"LOC": ["GPE"]}, set()),
        ("LOC", "GPE LOC", {"LOC": ["LOC", "GPE"]}, {("LOC", "GPE")}),
        ("GPE LOC", "GPE", {"GPE": ["GPE"], "LOC": []}, set()),
        ("LOC", "FAC", {"LOC": []}, {("O", "FAC")}),
        ("ORG", "corporation group", {"ORG": ["corporation", "group"]}, {("corporation", "group")}),
    ],
)
def test_what_the_teacher_cannot_tell_apart_is_left_open(teacher, student, matches, alternatives):
    match = LabelMatch(entities(teacher), entities(student), {}, adds_types=False)
    assert (match.matches, match.alternatives) == (matches, alternatives)


def test_the_summary_names_every_decision():
    assert LabelMatch(
        entities("PERSON DATE ORG"), entities("PER ORG DRUG"), {}, False
    ).summary() == [
        "Reading the teacher's PERSON as PER.",
        "Left out of the teacher's labels: DATE.",
        "Not learnt from the teacher, which lacks them: DRUG.",
    ]


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"HUMNA": "PER"}, "names HUMNA, which the teacher"), ({"HUMAN": "PRE"}, "gives PRE, which")],
)
def test_a_mistyped_mapping_is_refused(given, cause):
    with pytest.raises(ValueError, match=cause):
        LabelMatch(entities("HUMAN"), entities("PER"), given, adds_types=False)

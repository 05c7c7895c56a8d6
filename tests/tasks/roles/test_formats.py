import pytest
from datasets import Dataset

import elmo_hf

from support.files import written

CONLL_2005 = """\
#     * #   (NP*) -  -    (A1*)  *
Ada   * NNP (NP*) -  -    *      (A0*)
rose  * VBD (VP*) 01 rise (V*)   *
to    * TO  (S*   -  -    (AM-PNC* *
speak * VB  *)    01 speak *)    (V*)
"""
WORDS = ["#", "Ada", "rose", "to", "speak"]
FRAMES = [["B-A1", "O", "B-V", "B-AM-PNC", "I-AM-PNC"], ["O", "B-A0", "O", "O", "B-V"]]


@pytest.fixture
def read(tmp_path):
    return lambda text, **options: elmo_hf.read(written(tmp_path / "a", text), "roles", **options)


def test_conll_2005_has_its_words_first(read):
    assert read(CONLL_2005).records == [{"words": WORDS, "frames": FRAMES}]
    with pytest.raises(ValueError, match="column 4 holds brackets, and not words"):
        read(CONLL_2005.replace("(NP*) -  -    (A1*)", "(NP*) - - (A1*)"), word_column=4)


def test_propositions_without_words_ask_for_them(read):
    with pytest.raises(ValueError, match="nothing says which column has the words"):
        read("- (A0*\n- *)\nrise (V*)\n")


def test_a_predicates_column_is_read_or_counted(read):
    data = read("Ada (A0*) (A1* (A0*)\nrose (V*) (V*) *\nearly * *) *\n")
    assert data.records[0]["frames"] == [["B-A0", "B-V", "O"], ["B-A1", "B-V", "B-A1"]]
    assert "frames left out for having no predicate: 1" in data.summary()


def test_roles_on_head_words_are_refused_as_such(read):
    with pytest.raises(ValueError, match="with roles on head words alone"):
        read("1\tAda\tNNP\t_\tA0\n2\trose\tVBD\trise.01\t_\n")


def test_the_data_set_of_ontonotes_gives_each_sentence():
    frames = [{"verb": "rose", "frames": labels} for labels in FRAMES]
    sentences = [{"words": WORDS, "srl_frames": frames}, {"words": ["Oh"], "srl_frames": []}]
    dataset = Dataset.from_list([{"document_id": "a", "sentences": sentences}])
    assert elmo_hf.read(dataset, task="roles").records == [
        {"words": WORDS, "frames": FRAMES},
        {"words": ["Oh"], "frames": []},
    ]

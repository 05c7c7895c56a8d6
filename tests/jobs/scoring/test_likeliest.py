import json

import numpy as np
import pytest

import elmo_hf

WORDS = ["play", "in", "Let", "'s"]


@pytest.mark.parametrize("text", ["Let _ in.", "Let [MASK] in.", ["Let", "___", "in."]])
def test_the_probabilities_are_those_that_score_gives(text, language_model_folder):
    gap, after = elmo_hf.likeliest_words([text, "Let"], language_model_folder)
    filled = elmo_hf.score([["Let", x, "in", "."] for x in WORDS], language_model_folder).sentences
    forward, backward = 2 ** -np.array([x.surprisal[1] for x in filled]).T
    whole = np.exp([(x.forward.sum() + x.backward.sum()) / 2 for x in filled])
    expected = [forward, forward, backward, whole / whole.sum()]
    found = [after.words, gap.forward, gap.backward, gap.words]
    for candidates, probabilities in zip(found, expected, strict=True):
        assert dict(candidates) == pytest.approx(dict(zip(WORDS, probabilities, strict=True)), 1e-3)
        assert candidates == sorted(candidates, key=lambda x: -x.probability)
    assert after.backward == []


def test_the_command_prints_each_direction(language_model_folder, cli):
    command = ["likeliest", "_ play", "", "a_b", "--top=2", "--model", language_model_folder]
    gap, empty, _ = map(json.loads, cli(*command, "--json").out.splitlines())
    assert [len(x[key]) for x in (gap, empty) for key in ("words", "backward")] == [2, 2, 2, 0]
    lines = cli(*command).out.splitlines()
    assert lines[1].split() == ["both", "directions", "forward", "backward"]
    assert lines[2].split()[:2] == [
        f"{gap['words'][0]['probability']:.4f}",
        gap["words"][0]["word"],
    ]
    assert lines[-3].split() == ["forward"]


def test_a_gap_needs_no_spaces_in_chinese(language_model_folder):
    results = elmo_hf.likeliest_words(["我_北京", "snake_case"], language_model_folder)
    assert [bool(x.backward) for x in results] == [True, False]


def test_two_gaps_and_a_model_without_a_softmax_are_refused(language_model_folder, model_folder):
    with pytest.raises(ValueError, match=r"row 2: '_ in _' has 2 gaps"):
        elmo_hf.likeliest_words(["in", "_ in _"], language_model_folder)
    with pytest.raises(ValueError, match="has no softmax"):
        elmo_hf.likeliest_words(["in"], model_folder)

import csv
import datetime
import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModelForPreTraining

import elmo_hf
from elmo_hf.jobs.scoring.scores import score_sentences
from elmo_hf.jobs.scoring.spelling import Spelling
from elmo_hf.jobs.scoring.words import Splitter
from elmo_hf.runtime.loading import load_model

from support.files import written
from support.models import TOKENIZER
from support.task_data import write_jsonl

PAIRS = [
    ("The cat sat on the mat.", "The cta sat on the mta."),
    ("She was born in Paris.", "She was bron in Paris."),
    ("They walked to the station.", "They walked to the statoin."),
    ("It is a good book.", "It is a good xq."),
]


def test_a_typing_error_makes_a_line_worse():
    results = elmo_hf.score([line for pair in PAIRS for line in pair]).sentences
    for right, wrong in zip(results[::2], results[1::2], strict=True):
        assert right.perplexity < wrong.perplexity
        assert all(wrong.surprisal[at].min() > right.surprisal[at].max() for at in wrong.unknown)
    assert results[0].bilm_tf_perplexity > results[1].bilm_tf_perplexity


def test_only_an_unknown_word_is_charged_for_its_spelling(language_model_folder):
    known, unknown = elmo_hf.score(["play in", "play on"], language_model_folder).sentences
    assert known.perplexity == known.bilm_tf_perplexity
    cost = Spelling(elmo_hf.load(language_model_folder).tokenizer.vocabulary).log_prob("on")
    assert unknown.perplexity == pytest.approx(unknown.bilm_tf_perplexity * math.exp(-cost / 3))


def test_the_spellings_of_all_words_share_one_probability():
    spelling = Spelling(["a", "b", "ab", "aa"])
    words = [format(n, "b")[1:].replace("0", "a").replace("1", "b") for n in range(1, 2**9)]
    assert 0.5 < sum(math.exp(spelling.log_prob(word)) for word in words) < 1


def test_a_very_long_unknown_word_gives_finite_json(language_model_folder, tmp_path, cli):
    (tmp_path / "text").write_text("xq" * 5000)
    row = json.loads(
        cli("score", tmp_path / "text", "--model", language_model_folder, "--json").out
    )
    assert np.isfinite(row["perplexity"])


def test_each_record_gets_a_row_with_its_id(language_model_folder, tmp_path, cli):
    records = [{"id": "a", "text": "play in"}, {"id": "b", "text": ""}, {"id": "c", "text": "in"}]
    source, output = write_jsonl(tmp_path / "docs.jsonl", records), tmp_path / "scores.jsonl"
    cli("score", source, "--model", language_model_folder, "--output", output)
    rows = map(json.loads, output.read_text().splitlines())
    assert [(x["id"], x["words"]) for x in rows] == [(x["id"], x["text"].split()) for x in records]


@pytest.fixture(scope="module")
def score_bundled():
    """Score one sentence at a time, without loading the model again."""
    model, tokenizer = load_model(elmo_hf.ElmoForLanguageModeling, elmo_hf.BUNDLED_MODEL)
    splitter = Splitter(tokenizer)
    return lambda *x: next(score_sentences(model, tokenizer, [splitter.split(*x)]))


def test_a_given_word_is_the_sum_of_the_models_words_in_it(score_bundled):
    text = '"Mr. J. Smith didn\'t  see the U.S. woods," said I.'
    raw, given = score_bundled(text), score_bundled(text, True)
    assert [text[a:b] for a, b in given.offsets] == given.words == text.split()
    for (start, end), bits in zip(given.offsets, given.surprisal, strict=True):
        inside = [start <= at < end for at, _ in raw.offsets]
        np.testing.assert_allclose(bits, raw.surprisal[inside].sum(0), atol=1e-3)
    assert [given.words[at] for at in given.unknown] == [raw.words[at] for at in raw.unknown]


def test_bilm_tf_perplexity_splits_no_given_word(language_model_folder):
    words = ["Let's", "play", "\u200c", "in."]
    [result] = elmo_hf.score([words], language_model_folder).sentences
    model = AutoModelForPreTraining.from_pretrained(language_model_folder)
    inputs = TOKENIZER(words, is_split_into_words=True, return_labels=True, return_tensors="pt")
    assert result.bilm_tf_perplexity == pytest.approx(model(**inputs).loss.exp().item(), rel=1e-4)
    assert (result.unknown, result.offsets) == ([3], None)
    assert result.surprisal[2].tolist() == [0, 0]


@settings(max_examples=15)
@given(st.integers(0, 19), st.sampled_from("\xad\u200b\u200c\u200d\u200e\ufeff"), st.booleans())
def test_an_invisible_character_costs_nothing(score_bundled, at, character, pretokenized):
    text = "He left  the woods."
    marked = text[:at] + character + text[at:]
    result = score_bundled(marked, pretokenized)
    assert result.perplexity == pytest.approx(score_bundled(text, pretokenized).perplexity)
    assert [marked[a:b] for a, b in result.offsets] == result.words


def test_a_word_that_the_model_knows_stays_as_it_is():
    words = ["don't", "<UNK>", "a\u200cb"]
    splitter = Splitter(elmo_hf.ElmoTokenizer(vocabulary=words))
    assert splitter.split([*words, "won't"]).pieces == [*words, "wo", "n't"]


STIMULI = "item,condition,line,sentence\n1,+animate,7,Let's play\n1,=1+1,8,play  in\n"


@pytest.mark.parametrize("kind", ["csv", "tsv", "words"])
def test_every_column_comes_through(kind, language_model_folder, tmp_path, cli):
    source = written(tmp_path / "stimuli.csv", STIMULI)
    printed = cli("score", source, "--model", language_model_folder, "--format", kind)
    rows = list(csv.DictReader(printed.out.splitlines(), delimiter="," if kind == "csv" else "\t"))
    found = [[row[key] for key in ("item", "condition", "input_line", "line")] for row in rows]
    assert [found[0], found[-1]] == [["1", "+animate", "7", "1"], ["1", "'=1+1", "8", "2"]]
    assert "yours is 'input_line'" in printed.err
    if kind == "words":
        assert [x["sentence"][int(x["start"]) : int(x["end"])] for x in rows] == [
            row["word"] for row in rows
        ]


def test_a_long_cell_is_not_repeated_for_each_word(language_model_folder, capsys):
    rows = [{"text": "play in play", "note": "z" * 1001}]
    elmo_hf.score_file(rows, None, language_model_folder, output_format="words")
    assert [x.count("z") for x in capsys.readouterr().out.splitlines()] == [0, 1001, 0, 0]


def test_a_key_that_only_some_records_have_is_kept(language_model_folder, tmp_path, capsys):
    records = [{"text": "play"}, {"text": "in", "day": datetime.date(2020, 1, 2)}]
    for kind in "csv", "jsonl", "text":
        elmo_hf.score_file(records, None, language_model_folder, output_format=kind)
        assert "2020-01-02" in capsys.readouterr().out
    assert elmo_hf.score(records, language_model_folder).rows[1]["day"] == records[1]["day"]


def test_a_word_a_row_is_scored_in_the_sentences_of_its_group(language_model_folder, tmp_path, cli):
    sentences = [["Let's", "play."], ["Let", "--", "in"], ["play", '"in"']]
    cells = [("a", "Let's"), ("b", "play"), ("a", "play."), ("a", "Let"), ("a", "")]
    cells += [("a", "--"), ("b", '"in"'), ("a", "in")]
    table = pd.DataFrame(cells, columns=["item", "word"]).assign(time="007")
    table.to_csv(source := tmp_path / "words.tsv", sep="\t", index=False)
    flags = ["--word-column=word", "--group-column=item", "--model", language_model_folder]
    cli("score", source, *flags, "--output", tmp_path / "out.csv")

    found = pd.read_csv(tmp_path / "out.csv", dtype={"time": str}).fillna({"word": ""})
    assert list(found) == [*table, "forward_surprisal", "backward_surprisal", "unknown"]
    assert found[list(table)].equals(table)
    expected = elmo_hf.score(sentences, language_model_folder)
    in_order = found.loc[[0, 2, 3, 5, 7, 1, 6]]
    bits = np.concatenate([x.surprisal for x in expected.sentences])
    np.testing.assert_allclose(in_order.filter(like="surprisal"), bits, rtol=1e-4)
    assert list(in_order["unknown"]) == [False, True, False, True, False, False, True]
    assert found.loc[4].isna().sum() == 3

    result = elmo_hf.score(table, language_model_folder, word_column="word", group_column="item")
    assert [x.words for x in result.sentences] == sentences
    assert result.perplexity == pytest.approx(expected.perplexity, rel=1e-4)
    assert result.rows[7]["forward_surprisal"] == pytest.approx(found["forward_surprisal"][7])


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        ("ab", {}, "or with --word-column if each row has one word"),
        ("ab", {"group_column": "item"}, "add --word-column"),
        ("ab", {"word_column": "word", "group_column": "story"}, "no column 'story'"),
        ("ab", {"word_column": "word", "text_column": "word"}, "not both"),
        (sorted("abcdefghij" * 2), {"word_column": "word"}, "row 2: 'a' follows itself"),
    ],
)
def test_a_table_of_words_is_never_misread(words, options, message, language_model_folder):
    with pytest.raises(ValueError, match=message):
        elmo_hf.score([{"word": x, "item": 1} for x in words], language_model_folder, **options)


def test_words_that_are_scored_as_sentences_give_a_warning(language_model_folder):
    rows = [{"word": "play", "zone": n} for n in range(10)]
    with pytest.warns(UserWarning, match="give --word-column"):
        elmo_hf.score(rows, language_model_folder, text_column="word")

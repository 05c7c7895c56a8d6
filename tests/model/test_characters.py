"""A task's table of words is kept as digests."""

import json

from hypothesis import given
from hypothesis import strategies as st

from elmo_hf import BUNDLED_TAGGER, ElmoTokenizer
from elmo_hf.model.characters import FIRST_FEATURE, UNKNOWN_FEATURE, FeatureTables, joined_digests

WORDS = ["ada@example.org", "zoë", "東京"]
ROWS = [[2], [3], [4], [1]]


def rows(tokenizer):
    return tokenizer(["ADA@example.org", "Zoë", "東京", "x"], is_split_into_words=True).feature_ids


def saved_text(folder):
    files = folder.glob("*.json")
    return json.dumps([json.loads(x.read_text("utf-8")) for x in files], ensure_ascii=False)


def test_a_saved_tokenizer_knows_its_words_and_shows_none(tmp_path):
    ElmoTokenizer(feature_words=WORDS).save_pretrained(tmp_path)
    assert not [word for word in WORDS if word in saved_text(tmp_path)]
    assert rows(ElmoTokenizer.from_pretrained(tmp_path)) == ROWS


def test_one_that_was_saved_with_words_gives_the_same_ids_and_saves_none(tmp_path):
    ElmoTokenizer().save_pretrained(tmp_path)
    path = tmp_path / "tokenizer_config.json"
    options = json.loads(path.read_text())
    del options["feature_digests"]
    path.write_text(json.dumps({**options, "feature_words": WORDS}))
    tokenizer = ElmoTokenizer.from_pretrained(tmp_path)
    assert rows(tokenizer) == ROWS
    tokenizer.save_pretrained(tmp_path)
    assert not [word for word in WORDS if word in saved_text(tmp_path)]
    assert rows(ElmoTokenizer.from_pretrained(tmp_path)) == ROWS


def test_words_that_are_given_on_loading_replace_the_saved_table():
    assert rows(ElmoTokenizer.from_pretrained(BUNDLED_TAGGER, feature_words=WORDS)) == ROWS
    assert "feature_ids" not in ElmoTokenizer.from_pretrained(BUNDLED_TAGGER, feature_words=[])("x")


@given(st.lists(st.text(), unique=True), st.lists(st.text()))
def test_a_word_has_the_row_of_its_place_in_the_table(table, others):
    words = [*table, *others]
    found = FeatureTables(joined_digests(table), [], lowercase=False, in_bytes=False)(words)
    expected = [FIRST_FEATURE + table.index(x) if x in table else UNKNOWN_FEATURE for x in words]
    assert found[:, 0].tolist() == expected

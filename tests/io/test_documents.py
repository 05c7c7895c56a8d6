"""Texts without labels: which format claims a file, and which column holds its text."""

import csv
import json

import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from elmo_hf.io.documents import read_documents
from elmo_hf_settings.reading import ReadOptions

from support.files import as_json_lines, as_table, written

TEXTS = st.lists(st.text('aé #,;"\t\n=', max_size=8).filter(lambda x: x == x.strip()), max_size=5)
CONLLU = "# sent_id = 1\n" + "".join(
    x + "\t_" * 8 + "\n" for x in ["1-2\tisn't", "1\tis", "2\tn't"]
)


@pytest.fixture
def read(tmp_path):
    def run(name, text, **options):
        documents = read_documents(written(tmp_path / name, text), ReadOptions(**options))
        return [(x.id, x.text) for x in documents]

    return run


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")])
@given(texts=TEXTS)
def test_every_row_of_a_table_comes_back_with_its_id(name, delimiter, quoting, texts, read):
    if delimiter == "\t" and quoting == csv.QUOTE_MINIMAL:  # each line could then be a row
        assume(not any("\n" in text and "\t" in text for text in texts))
    rows = [(f"d{number}", text) for number, text in enumerate(texts)]
    assert read(name, as_table([("id", "text"), *rows], delimiter, quoting=quoting)) == rows


@pytest.mark.parametrize("index", [False, True])
@given(texts=TEXTS)
def test_every_row_of_a_single_column_comes_back(index, texts, read):
    table = pd.DataFrame({"text": texts}).to_csv(index=index)
    assert [text for _, text in read("a.csv", table)] == texts


@given(st.lists(st.text(st.characters(codec="utf-8")), max_size=4))
def test_every_record_of_json_comes_back(read, texts):
    records = [{"id": number, "body": text} for number, text in enumerate(texts)]
    assert read("a.jsonl", as_json_lines(records)) == list(enumerate(texts))
    assert read("a.json", json.dumps(records, indent=1)) == list(enumerate(texts))


@given(st.lists(st.text('ab ,;\t"#>|', max_size=9), max_size=5))
def test_plain_text_stays_lines_whatever_its_punctuation(read, lines):
    assert read("a.txt", "".join(f"{x}\n" for x in lines)) == [(None, x) for x in lines]


@pytest.mark.parametrize("name", ["a", "a.csv", "a.tsv", "a.json", "a.jsonl"])
@given(st.text('a1 #\t\n,;{}":[]', max_size=30), st.sampled_from(["", "text\n", "id,text\n"]))
def test_any_file_is_read_or_refused_by_name(name, read, tmp_path, text, heading):
    try:
        found = read(name, heading + text)
    except ValueError as error:
        assert str(tmp_path / name) in str(error)
    else:
        assert all(isinstance(own, str | list) for _, own in found)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.txt", "id\ttext\n7\tIt rained\n", [("7", "It rained")]),
        ("a.csv", "text\nOne\n\nTwo\n\n", [(None, "One"), (None, ""), (None, "Two")]),
        ("a.csv", ",0\n0,It rained\n", [(None, "It rained")]),
        ("a.csv", "id,Satz\n007,Es regnet\n", [("007", "Es regnet")]),
        ("a.csv", "id,text\n", []),
        ("a.jsonl", '"It rained"\n{"id": 2, "text": null}\n', [(None, "It rained"), (2, "")]),
        ("a.txt", "__label__wet It rained\n", [(None, "It rained")]),
        ("a.txt", CONLLU, [(None, ["is", "n't"])]),
    ],
)
def test_what_a_file_proves_is_read(name, text, expected, read):
    assert read(name, text) == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "id,a,b\n1,It rained,We left\n", "--text-column\n  id: '1'\n  a: 'It rained'"),
        ("a.csv", "id,when,Satz\n7,2024-01-02,Es regnet\n", "nothing says which is the text"),
        ("a.csv", "Satz\nEs regnet\nEs schneit\n", "'Satz' may be a heading or a text"),
        ("a.csv", "It rained\nWe left, sadly\nSo be it\n", "line 2: .*--input-format: .*text"),
        ("a.jsonl", "It rained\n", "line 1: not valid JSON"),
        ("a.jsonl", '{"text": "It rained"}\n{"id": 2}\n', "line 2: 'text' is missing"),
        ("a.json", '{"text": ["It rained all day", "So we all left"]}', "is a list of texts"),
        ("a.ann", "T1\tPER 0 3\tAda\n", "none of the formats that this job takes: it is brat"),
    ],
)
def test_what_it_does_not_prove_is_refused(name, text, message, read):
    with pytest.raises(ValueError, match=message):
        read(name, text)


def test_the_options_settle_it(read):
    assert read("a.csv", "a,b\nIt rained,We left\n", text_columns=["b"]) == [(None, "We left")]
    assert read("a.csv", "We left, sadly\n", input_format="text") == [(None, "We left, sadly")]
    assert read("a.txt", "One\nTwo\n", input_format="document") == [(None, "One\nTwo\n")]
    with pytest.raises(ValueError, match="input_format must be one of parquet, eml, html, jsonl"):
        read("a.txt", "One", input_format="xml")


def test_a_folder_gives_its_files_in_order_and_of_brats_only_the_texts(tmp_path):
    for name in ["b.txt", "a/c.txt", ".hidden", "a/.git/config"]:
        written(tmp_path / "plain" / name, name)
    for name in ["a.txt", "a.ann", "annotation.conf"]:
        written(tmp_path / "brat" / name, name)
    sources = [tmp_path / "plain", tmp_path / "brat"]
    assert [x.text for x in read_documents(sources, ReadOptions())] == ["a/c.txt", "b.txt", "a.txt"]


def test_a_wrong_name_is_refused_before_any_file_is_read(tmp_path):
    sources = [written(tmp_path / "a.txt", "One"), tmp_path / "missing.txt"]
    with pytest.raises(FileNotFoundError, match=r"missing\.txt"):
        next(read_documents(sources, ReadOptions()))


def test_parquet_is_known_under_any_name_and_named_when_damaged(tmp_path):
    pd.DataFrame({"id": [7, 8], "text": ["It rained", None]}).to_parquet(path := tmp_path / "a")
    assert [(x.id, x.text) for x in read_documents(path, ReadOptions())] == [
        (7, "It rained"),
        (8, ""),
    ]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match="a is damaged or cut short"):
        list(read_documents(path, ReadOptions()))

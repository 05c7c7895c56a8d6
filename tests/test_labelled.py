import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from elmo_hf.tagging.labelled import read_labelled

WORDS = [["#", "Ada", "King", "Eve", "#"], ["#tag", "Rome", ","]]
IOB2 = [["O", "B-PER", "I-PER", "B-PER", "O"], ["O", "B-LOC", "O"]]
SCHEMES = [
    IOB2,
    [["O", "I-PER", "I-PER", "B-PER", "O"], ["O", "I-LOC", "O"]],
    [["O", "B-PER", "E-PER", "S-PER", "O"], ["O", "S-LOC", "O"]],
    [["O", "B-PER", "L-PER", "U-PER", "O"], ["O", "U-LOC", "O"]],
]
LAYOUTS = {  # what comes first, what comes before each sentence, and a row
    "two columns": ("", "", "{word}\t{label}"),
    "spaces": ("# a comment\n", "", "{word}   {label} "),
    "label first": ("", "", "{label}\t{word}"),
    "conll-2003": ("-DOCSTART- -X- -X- O\n\n", "", "{word} NN B-NP {label}"),
    "uner": ("# newdoc id = 1\n", "# text = a\tb\tc\td\te\n", "{n}\t{word}\t{label}\t-\tname"),
    "nested": ("", "#\turl\t[2009]\n", "{n}\t{word}\t{label}\tO"),
    "heading": ("Word\tPOS\tTag\n", "", "{word}\tNN\t{label}\t"),
    "quoted": ("sep=\t\n", "", '"{n}.0"\t"{word}"\t"{label}"'),
    "csv": ("token;label\n", "", '"{word}";{label}'),
}


def write(path, layout, words, labels, ending="\n"):
    start, before, row = LAYOUTS[layout]
    blocks = [
        before + "".join(row.format(n=n + 1, word=w, label=x[n]) + "\n" for n, w in enumerate(ws))
        for ws, x in zip(words, labels, strict=True)
    ]
    path.write_text(start + "\t\n\n".join(blocks), encoding="utf-8-sig", newline=ending)
    return path


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("labels", SCHEMES)
def test_every_layout_and_scheme_reads_alike(layout, labels, tmp_path):
    found = read_labelled(write(tmp_path / "file", layout, WORDS, labels, "\r\n"))
    assert (found.words, found.labels) == (WORDS, IOB2)
    assert found.label_names() == ["O", "B-LOC", "I-LOC", "B-PER", "I-PER"]


@given(
    st.lists(
        st.text('#a1, é;"{\u3000', min_size=1, max_size=4).filter(lambda x: x == x.strip(" ")),
        min_size=1,
    )
)
def test_any_word_survives_between_tabs(tmp_path_factory, words):
    words, labels = [["Ada", "sat"], words], [["B-PER", "O"], ["O"] * len(words)]
    for layout in ("two columns", "uner"):
        found = read_labelled(write(tmp_path_factory.mktemp("x") / "file", layout, words, labels))
        assert (found.words, found.labels) == (words, labels)


@given(st.text('ab#\t \n,{}":[]1-OB', max_size=40))
def test_any_text_is_read_or_refused_by_name(tmp_path_factory, text):
    (path := tmp_path_factory.mktemp("x") / "file").write_text(text)
    try:
        found = read_labelled(path)
    except ValueError as error:
        assert str(path) in str(error)
    else:
        assert list(map(len, found.words)) == list(map(len, found.labels))


def test_conll_u_gives_parts_of_speech_of_syntactic_words(tmp_path):
    rows = ["1-2 don't _ _ _", "1 do do AUX VBP", "2 n't not PART RB", "2.1 x x X X", "3 # # SYM #"]
    (path := tmp_path / "file").write_text(
        "".join(f"{x}{' _' * 5}\n" for x in rows).replace(" ", "\t")
    )
    assert read_labelled(path).words == [["do", "n't", "#"]]
    assert read_labelled(path).label_names() == ["AUX", "PART", "SYM"]
    named = read_labelled(path, "3", "XPOS")
    assert (named.words, named.labels) == ([["do", "not", "#"]], [["VBP", "RB", "#"]])


def test_json_lines_and_bare_labels(tmp_path):
    rows = [{"text": "x", "tokens": ["a b", "c", "d"], "ner_tags": list("BIO"), "pos": list("NNV")}]
    (path := tmp_path / "file").write_text("\n" + json.dumps(rows[0]))
    assert read_labelled(path).labels == [["B-ENTITY", "I-ENTITY", "O"]]
    assert read_labelled(path, label_column="pos").labels == [["N", "N", "V"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tO\nb\nc\tO\n", "line 2: 1 columns, where the other rows have 2"),
        ("a O\n#b\nc O\n", "line 2: 1 columns"),
        ("a O\nb O\n\nNew York B-LOC\n", "line 4: 3 columns"),
        ("a B-PER\nb O\nc B_PER\n", "line 3: unknown label 'B_PER'"),
        ("a O\nb O\nc 0\nd B-X\n", "line 3: unknown label '0'"),
        (
            '{"tokens": ["a"], "tags": ["O"]}\n{"tokens": ["a"], "tags": []}',
            "line 2: 1 words but 0",
        ),
        ('{"tokens": ["a"], "tags": [3]}', "line 1.*by name"),
        ('{"tokens": ["a"], "tags": ["O"]}\n{', "line 2: not valid JSON"),
        ('[\n{"tokens": ["a"], "tags": ["O"]}]', "line 1: a JSON array"),
        ("a,O\n,O\n", "line 2: the word or its label is missing"),
        ("word\nword\n", "line 1: one column"),
        ("\n\n", "holds no labelled words"),
    ],
)
def test_a_fault_is_reported_with_its_place(text, message, tmp_path):
    (tmp_path / "file").write_text(text)
    with pytest.raises(ValueError, match=f"file,? {message}"):
        read_labelled(tmp_path / "file")

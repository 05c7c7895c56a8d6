import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from elmo_hf import read_labelled

from support.files import as_table, written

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

NEED_A_FLAG = {"label first": ("2", "1"), "nested": (None, "3")}  # as word and label columns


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
    path, columns = write(tmp_path / "file", layout, WORDS, labels, "\r\n"), NEED_A_FLAG.get(layout)
    if columns:
        with pytest.raises(ValueError, match=f"marks entities.* --label-column {columns[1]} or"):
            read_labelled(path)
    found = read_labelled(path, *columns or ())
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


@pytest.fixture
def read(tmp_path):
    def run(text, **options):
        (tmp_path / "file").write_text(text, "utf-8")
        return read_labelled(tmp_path / "file", **options)

    return run


def test_the_summary_says_what_was_understood(read):
    summary = read("n,Token,Tag\n1,Ada,S-P\x1bR\n2,ran,o\n\n1,Eve,S-P\x1bR\n").summary()
    assert summary.endswith(
        "file: 2 sentences, 3 words; words from column 2 (Token), labels from column 3 (Tag); "
        "BIOES; P\\x1bR 2; o is read as O"
    )


@pytest.mark.parametrize(
    ("title", "stray"), [("Our report,,\n,,\n", ""), ("", ",,\n"), ("", " \n")]
)
def test_a_title_or_a_stray_blank_row_changes_no_sentence(title, stray, read):
    data = read(f"{title}Sentence #,Word,Tag\n1,Ada,B-PER\n{stray},King,I-PER\n2,Go,O\n")
    assert data.words == [["Ada", "King"], ["Go"]]
    assert data.labels == [["B-PER", "I-PER"], ["O"]]


def test_the_advice_of_the_summary_works_when_followed(read):
    bare = "Ada PER\nKing PER\nRome LOC\nfell O\n"
    assert "--scheme io" in read(bare).summary()
    assert read(bare, scheme="io").labels == [["B-PER", "I-PER", "B-LOC", "O"]]
    assert "--label-names" in read("Ada 1\nran 0\n").summary()
    assert read("Ada 1\nran 0\n", label_names="O,B-PER").labels == [["B-PER", "O"]]
    with pytest.raises(ValueError, match="line 1: label 2, but --label-names has 2"):
        read("Ada 2\n", label_names=["O", "B-PER"])
    tree = "".join("1\tAda\t_\tPROPN" + "\t_" * 5 + f"\t{x}\n\n" for x in ["NE=B-PER", "_"])
    assert "--label-column ne" in read(tree).summary()
    assert read(tree, label_column="ne").labels == [["B-PER"], ["O"]]


@pytest.mark.parametrize(
    "tags", [["N-S", "V-I", "ADJ", "N-S"], ["B", "I", "N", "V"], ["O", "e-mail", "name", "O"]]
)
def test_plain_labels_that_look_like_a_scheme_stay_plain(tags, read):
    assert read("".join(f"word{n}\t{x}\n" for n, x in enumerate(tags))).labels == [tags]


def test_the_longest_span_wins_and_an_edge_cuts_a_word(read):
    spans = [[4, 11, "LOC"], [0, 16, "ORG"], [21, 27, "LOC"]]
    rows = [{"text": "The Elwick  Bank pro-Vellmar", "label": spans}]
    rows += [{"text": "Rome", "label": [], "answer": "reject"}]
    found = read("\n".join(map(json.dumps, rows)))
    assert found.words == [["The", "Elwick", "Bank", "pro-", "Vellma", "r"]]
    assert found.labels == [["B-ORG", "I-ORG", "I-ORG", "O", "B-LOC", "O"]]
    assert [note[-3:] for note in found.summary().split("; ")[-3:]] == [": 1", ": 1", ": 2"]


def test_prodigys_own_words_and_label_studios_accepted_annotation_count(read):
    tokens = [{"text": "x", "start": a, "end": b} for a, b in [(0, 2), (2, 3), (3, 4)]]
    row = {"text": "北京\n好", "tokens": tokens, "spans": [{"start": 0, "end": 2, "label": "LOC"}]}
    assert read(json.dumps(row)).words == [["北京", "好"]]
    done = {"result": [{"value": {"start": 0, "end": 3, "labels": ["PER"]}}, {"type": "relation"}]}
    given = [[{"was_cancelled": True, "result": []}, done], []]
    found = read(json.dumps([{"data": {"text": "Ada"}, "annotations": x} for x in given]))
    assert found.labels == [["B-PER"]]
    assert "not annotated: 1" in found.summary()


def test_an_export_on_one_line_may_be_longer_than_a_line_of_text(read, monkeypatch):
    monkeypatch.setattr("elmo_hf.io.text.MAX_LINE_CHARACTERS", 50)
    assert len(read(json.dumps([{"tokens": ["a"], "tags": ["O"]}] * 9)).words) == 9
    with pytest.raises(ValueError, match="line 1: more than 50 characters"):
        read("a" * 60 + " O")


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
        ('[\n{"tokens": ["a"], "tags": ["O"]},\n3]', "record 2: not a JSON object"),
        ('[\n{"tokens": ["a"], "tags": ["O"]},\n{', "line 3: not valid JSON"),
        ("a B-PER\nb I-PER\nc x\nd y\ne z\nf x\n", "line 3: unknown label 'x'"),
        ("mot\tclasse\na\tB-PER\nb\tO\n", "line 1: unknown label 'classe'.*heading"),
        ("a O\nb B-PER\nc O\nd B-PER more\n", "line 4: 3 columns"),
        ('word,tag\n",O\na,O\n",O\n', "line 2: a quoted cell runs past its line"),
        ('word,tag\na,O\n",O\nb,O\n', "line 3: a quoted cell does not end"),
        ("text\ttags\nAda ran\tB-PER O\nIt is so\tO O\n", "line 3: 3 words but 2 labels"),
        ("text,label\nWhat a fine film,good\n", "line 2: .*--task classification"),
        ('{"text": "Ada"}', "line 1: .*the columns are text: choose with --label-column"),
        ('{"text": "Ada", "label": [[0, 9, "PER"]]}', "line 1: the span 0 to 9"),
        ('{"text": "Ada", "label": [[0, 3, 7]]}', "line 1: .*one label, by name"),
        (
            '{"text": "😀 Ada!", "spans": [{"start": 1, "end": 4, "text": "Ada", "label": "P"}]}',
            "line 1: the span of 'Ada' points to ' Ad'",
        ),
        ("a,O\n,O\n", "line 2: the word or its label is missing"),
        ("word\nword\n", "is in none of the formats that this job takes: .*word-tag, tsv"),
        ("__label__good Ada ran\n", "is in none of the formats .*: it is fasttext"),
        ('{"text": "Ada King ran", "label": [[0, 7, "PER"]]}\n' * 4, "line 1: .*as 'Ada Kin' does"),
        ('{"word": "Ada", "tag": "O"}\n' * 2, "line 1: each row has one word"),
        ("\n\n", "holds no labelled words"),
    ],
)
def test_a_fault_is_reported_with_its_place(text, message, tmp_path):
    (tmp_path / "file").write_text(text, "utf-8")
    with pytest.raises(ValueError, match=f"file,? {message}"):
        read_labelled(tmp_path / "file")


STUDIO = {"start": 0, "end": 8, "text": "Ada King", "labels": ["PER"]}
ADA = ["Ada", "King", "left"], ["B-PER", "I-PER", "O"]


@pytest.mark.parametrize(
    "text",
    [
        "Ada|B-PER King|I-PER left|O\n",
        "Ada|NNP|B-PER King|NNP|I-PER left|VBD|O\n",
        "Ada/B-PER King/I-PER left/O\n",
        "Ada_B-PER King_I-PER left_O\n",
        json.dumps([["Ada King left", {"entities": [[0, 8, "PER"]]}]], indent=1),
        json.dumps(["Ada King left", {"entities": [[0, 8, "PER"]]}]),
        as_table([("text", "label"), ("Ada King left", json.dumps([STUDIO])), ("Unseen", "")]),
        as_table([("label", "text"), (json.dumps([STUDIO]), "Ada King left")], "\t"),
        as_table([("text", "entities"), ("Ada King left", [(0, 8, "PER")])]),
        json.dumps([{"text": "Ada King left", "label": [STUDIO]}, {"text": "Unseen"}]),
    ],
)
def test_a_sentence_a_line_or_a_record_reads_alike(text, read):
    assert list(read(text)) == [ADA]


def test_conll_2009_and_2012_may_have_a_width_for_each_sentence(read):
    def blocks(row):
        rows = list(zip("123", ADA[0], ["NNP", "NNP", "VBD"], ["(PER*", "*)", "*"], strict=True))
        return "\n".join("".join(row.format(*x) + f"{' *' * n}\n" for x in rows) for n in (0, 2))

    assert list(read(blocks("nw/a_01 0 {0} {1} {2} * - - - - {3} -"))) == [ADA] * 2
    tagged = read(blocks("{0} {1} _ _ {2} {2}" + " _" * 8).replace(" ", "\t"))
    assert list(tagged) == [(ADA[0], ["NNP", "NNP", "VBD"])] * 2


@pytest.mark.parametrize("unit", ["utf-16-le", "utf-32-le"])
@given(before=st.lists(st.sampled_from(["😀", "so", "é", "𝔸𝔹"]), max_size=4))
def test_offsets_may_count_an_emoji_as_two(unit, before, read):
    start = len("".join(f"{word} " for word in before).encode(unit)) // len("a".encode(unit))
    row = {"text": " ".join([*before, "Ada", "left"]), "label": [[start, start + 3, "PER"]]}
    [(words, labels)] = read(json.dumps(row))
    assert (words[-2:], labels[-2:], labels.count("O")) == (
        ["Ada", "left"],
        ["B-PER", "O"],
        len(words) - 1,
    )


def test_brats_annotations_are_read_with_their_text(tmp_path):
    text = written(tmp_path / "a.txt", "So\r\nAda King left")
    notes = written(tmp_path / "a.ann", "T1\tPER 4 12\tAda King\n#1\tAnnotatorNotes T1\tsure\n")
    written(tmp_path / "annotation.conf", "[entities]\nPER\n")
    for source in notes, text, [notes, text], tmp_path:
        assert list(read_labelled(source)) == [(["So", *ADA[0]], ["O", *ADA[1]])]
    text.unlink()
    with pytest.raises(ValueError, match=r"brat's annotations, and their text .*a\.txt is missing"):
        read_labelled(notes)


def test_several_files_are_read_as_one(tmp_path):
    written(tmp_path / "a.conll", "Ada\tB-PER\nKing\tI-PER\nleft\tO\n")
    written(tmp_path / "b.jsonl", json.dumps({"tokens": ["Go"], "tags": ["O"]}))
    assert list(read_labelled(sorted(tmp_path.iterdir()))) == [ADA, (["Go"], ["O"])]


def test_unspaced_text_is_split_into_characters(read):
    data = read(json.dumps({"text": "我住在北京 OK", "label": [[3, 5, "LOC"]]}))
    assert list(data) == [([*"我住在北京", "OK"], ["O", "O", "O", "B-LOC", "I-LOC", "O"])]


def test_a_heading_chooses_the_labels_and_not_their_looks(read):
    rows = "Ada\tB-ORG\tB-PER\nleft\tO\tO\n"
    assert read(f"token\tpredicted\tlabel\n{rows}").labels == [["B-PER", "O"]]
    assert read("Ada\tNNP\tO\tB-PER\nleft\tVBD\tO\tO\n").labels == [["B-PER", "O"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ada B-ORG B-PER\nleft O O\n", "--label-column 2 or --label-column 3"),
        ("Ada B-PER O\nleft O O\n", "--label-column 2 or --label-column 3"),
        ("word,pos,kind\nAda,NNP,B-PER\nleft,VBD,O\n", "--label-column kind or --label-column pos"),
        ("word,tag,label\nAda,B-ORG,B-PER\nleft,O,O\n", "both 'tag' and 'label' may be the labels"),
        ("word,guess\nAda,B-PER\nleft,O\n", "no column has a usual name for labels"),
        ("Ada NNP ada\nleft VBD leave\n", "nothing says which column has the labels"),
        ("tale Ada B-PER\ntale left O\ntale it O\n", "column 1 does not hold words"),
        ("7|t|Ada left.\n7|a|So be it.\n7\t0\t3\tAda\tPER\n", "it is PubTator. We do not read"),
        ("a\tb\n" * 4 + "a\tb\tc\n" * 3, "We do not read that format"),
    ],
)
def test_what_neither_a_heading_nor_a_place_settles_is_refused(text, message, read):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_webanno_gives_the_entities_of_its_layers(read):
    layers = "#T_SP=some.pos.POS|PosValue\n#T_SP=some.ner.NamedEntity|identifier|value\n"
    rows = [
        ("1-1", "Ada", "A\\_B[1]|X"),
        ("1-2", "King", "A\\_B[1]"),
        ("1-3", "Eve", "A\\_B"),
        ("1-4", "\\[", "_"),
        ("2-1", "pro-Rome", "_"),
        ("2-1.1", "Rome", "LOC"),
    ]
    lines = "".join(f"{id_}\t0-1\t{word}\tNN\t*\t{label}\t\n" for id_, word, label in rows)
    text = f"#FORMAT=WebAnno TSV 3.3\n{layers}\n\n#Text=Ada King Eve [\n{lines}"
    data = read(text)
    assert data.words == [["Ada", "King", "Eve", "["], ["pro-Rome"]]
    assert data.labels == [["B-A_B", "I-A_B", "B-A_B", "O"], ["B-LOC"]]
    assert "left out for a longer one: 1" in data.summary()
    assert "spans within a word, which are given the whole word: 1" in data.summary()
    assert read(text, label_column="PosValue").labels[1] == ["B-NN"]
    with pytest.raises(ValueError, match=r"--label-column, from POS\.PosValue, Other\.identifier"):
        read(text.replace("NamedEntity", "Other"))


@pytest.mark.parametrize("numbers", ["1212", "0101", "0011", "7788"])
def test_without_blank_rows_the_first_column_counts_words_or_sentences(numbers, read):
    rows = zip(numbers, ["Ada", "left", "Go", "now"], ["B-PER", "O", "O", "O"], strict=True)
    assert read(as_table(rows, "\t")).words == [["Ada", "left"], ["Go", "now"]]

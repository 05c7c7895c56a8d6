"""Random documents, written as each corpus has them, read back the same."""

import pytest
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st

import elmo_hf

from support.files import as_json_lines, written

SENTENCES = [["Ada", "King", "saw", "her", "notes", "."], ["She", "left", "them", "there", "."]]
STARTS = [0, 6]
WORDS = [word for sentence in SENTENCES for word in sentence]
SPANS = [(0, 1), (1, 1), (3, 3), (3, 4), (6, 6), (8, 8), (8, 9)]
CLUSTERS = st.lists(st.integers(0, 3), min_size=len(SPANS), max_size=len(SPANS)).map(
    lambda owners: sorted(
        [list(span) for span, owner in zip(SPANS, owners, strict=True) if owner == name]
        for name in set(owners)
    )
)


def marks(clusters, position, name, joiner="", attributes=""):
    spans = [(*span, name.format(n)) for n, cluster in enumerate(clusters) for span in cluster]
    closing = [f"{x})" for first, last, x in spans if first < last == position]
    opening = [f"({x}{attributes}" for first, last, x in spans if position == first < last]
    single = [f"({x}{attributes})" for first, last, x in spans if first == last == position]
    return joiner.join(opening + single + closing)


def rows(row, ending="\n"):
    """`row` is given a word's number in its sentence and in its document, and the word."""
    return "".join(
        "".join(row(n, start + n, word) + "\n" for n, word in enumerate(sentence)) + ending
        for start, sentence in zip(STARTS, SENTENCES, strict=True)
    )


def litbank(clusters, name="tale"):
    body = rows(
        lambda n, at, x: f"{name}\t0\t{n}\t{x}" + "\t_" * 8 + f"\t{marks(clusters, at, '{}', '|')}"
    )
    return f"#begin document ({name}); part 0\n{body}#end document\n"


def gum(clusters):
    body = rows(
        lambda n, at, x: f"{at}\t{x}\t{marks(clusters, at, 'person-{}-A%28b%29') or '_'}", ""
    )
    return f"# begin document \n{body}# end document\n"


def corefud(clusters):
    def row(n, at, word):
        entity = marks(clusters, at, "e{}", attributes="-person-1-")
        return (
            f"{n + 1}\t{word}" + "\t_" * 7 + f"\tSpaceAfter=No{'|Entity=' * bool(entity)}{entity}"
        )

    return f"# newdoc id = tale\n{rows(row)}"


def preco(clusters):
    def mention(first, last):
        return [2, first - 6, last - 5] if first >= 6 else [0, first, last + 1]

    mentions = [[mention(*span) for span in cluster] for cluster in clusters]
    sentences = [SENTENCES[0], [" "], SENTENCES[1]]
    return as_json_lines([{"sentences": sentences, "mention_clusters": mentions}])


def fastcoref(clusters):
    starts = [len(" ".join([*WORDS[:n], ""])) for n in range(len(WORDS) + 1)]
    spans = [[[starts[first], starts[last + 1] - 1] for first, last in x] for x in clusters]
    return as_json_lines([{"text": " ".join(WORDS), "clusters": spans}])


def ontonotes(clusters, parts=1):
    def sentence(part, start, words):
        spans = [
            (n, first - start, last - start) for n, x in enumerate(clusters) for first, last in x
        ]
        inside = [list(span) for span in spans if 0 <= span[1] < len(words)]
        return {"part_id": part, "words": words, "coref_spans": inside}

    pairs = list(zip(STARTS, SENTENCES, strict=True))
    return {"sentences": [sentence(part, *pair) for part in range(parts) for pair in pairs]}


FORMATS = {
    "LitBank": litbank,
    "LitBank, trimmed": lambda x: litbank(x).replace("\t\n", "\n"),
    "GUM": gum,
    "CorefUD": corefud,
    "PreCo": preco,
    "fastcoref": fastcoref,
    "fastcoref's tokens": lambda x: as_json_lines([{"tokens": WORDS, "clusters": x}]),
    "datasets": lambda x: as_json_lines([ontonotes(x)]),
}
PAIR = [[[0, 1], [6, 6]]]


def read(source):
    return elmo_hf.read(source, task="coreference")


@pytest.mark.parametrize("name", FORMATS)
@given(clusters=CLUSTERS)
def test_two_documents_come_back_from_every_format(name, clusters, tmp_path):
    file = written(tmp_path / "file", FORMATS[name](clusters) * 2)
    assert read(file).records == [{"sentences": SENTENCES, "clusters": clusters}] * 2


def test_ontonotes_on_disk_is_read_once_and_without_its_unannotated_documents(tmp_path):
    skeleton = rows(lambda n, at, x: f"a 0 {n} [WORD] {marks(PAIR, at, '{}') or '-'}")
    for name in "a.v4_gold_skel", "a.v4_auto_skel":
        written(tmp_path / name, skeleton)
    with pytest.raises(ValueError, match=r"gold_skel, line 1: every word is \[WORD\]"):
        read(tmp_path)
    written(tmp_path / "a.v4_auto_conll", litbank([[[0, 0]]]))
    written(tmp_path / "a.v4_gold_conll", litbank(PAIR) + litbank([]).replace("part 0", "part 1"))
    written(tmp_path / "b.v4_gold_conll", litbank([], name="other"))
    data = read(tmp_path)
    assert [record["clusters"] for record in data.records] == [PAIR, []]
    assert "twins of other files, not read: 3" in data.summary()
    assert "never annotated for this task: 1" in data.summary()


def test_the_data_set_of_ontonotes_gives_each_part_of_its_annotated_documents():
    dataset = Dataset.from_list([ontonotes([]), ontonotes(PAIR, parts=2)])
    for source in dataset, dataset.to_pandas():
        assert read(source).records == [{"sentences": SENTENCES, "clusters": PAIR}] * 2
        assert "never annotated for this task: 1" in read(source).summary()


def test_corefuds_dropped_words_and_gaps_are_counted(tmp_path):
    cells = [
        ("1", "(e1-x)(e2[1/2]-x)"),
        ("1.1", "(e1-x)"),
        ("2", "(e1-x"),
        ("2.1", "e1)"),
        ("3", "(e2[2/2]-x)"),
    ]
    text = "".join(f"{id_}\tword" + "\t_" * 7 + f"\tEntity={entity}\n" for id_, entity in cells)
    data = read(written(tmp_path / "a.conllu", text))
    assert data.records == [{"sentences": [["word"] * 3], "clusters": [[[0, 0], [1, 1]]]}]
    assert "a dropped word: 1" in data.summary()
    assert "having a gap: 1" in data.summary()


def test_a_document_whose_words_are_withheld_is_left_out(tmp_path):
    withheld = "# begin document\n0\t_\t(1)\n1\t__\t(1)\n# end document\n"
    data = read(written(tmp_path / "a.conll", gum(PAIR) + withheld))
    assert len(data.records) == 1
    assert "having no words: 1" in data.summary()


def test_mentions_that_count_words_beside_a_text_are_refused():
    record = {"text": "Adelaide Kingsley left", "clusters": [[[0, 1], [2, 3], [4, 5]]]}
    with pytest.raises(ValueError, match="most mentions begin or end inside a word"):
        read([record])

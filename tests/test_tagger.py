"""Raw text to entities, and the `tag` and `evaluate` commands."""

import json
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from elmo_hf import ElmoTokenizer, load_tagger
from elmo_hf.tagging.sentences import passages, split_sentences

DOCUMENT = (
    "Zoë 😀 <b>met</b> Ada & Bob.\r\n\r\n  A title\r\nThey \x1b[2J play in Rome. It rained!\r\n"
)


def sentences(text):
    return [
        passage[words[0][0] : words[-1][1]]
        for passage in passages(text.splitlines(keepends=True))
        for words in split_sentences(passage, ElmoTokenizer().word_offsets(passage))
    ]


@pytest.mark.parametrize(
    "expected",
    [
        [
            'Mr. J. Smith said "Go!"',
            " ",
            "(He went.)",
            " ",
            "Really?!",
            " ",
            "Yes... maybe 3.5 did.",
        ],
        [
            "A heading",
            "\n",
            "The line of this paragraph is long, and was wrapped at Ada\nLovelace.",
        ],
        ["a short line\nthat goes on", "\n\n", "another"],
        ["他来了。", "", "她走了。"],
    ],
)
def test_documents_are_split_into_sentences(expected):
    assert sentences("".join(expected)) == expected[::2]


@given(st.text('aB. \n\r!"。', max_size=80))
def test_splitting_loses_nothing(text):
    assert "".join(passages(text.splitlines(keepends=True))) == text
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())


@pytest.fixture
def tag(tagger_folder, tmp_path, cli):
    (tmp_path / "text").write_bytes(DOCUMENT.encode("utf-8-sig"))
    return lambda *options: cli("tag", tmp_path / "text", "--model", tagger_folder, *options).out


def test_offsets_refer_to_the_original_text(tag):
    rows = [json.loads(line) for line in tag("--format=jsonl").splitlines()]
    entities = [entity for row in rows for entity in row["entities"]]
    assert len(rows) == 4
    assert entities[-1]["start"] > rows[1]["start"]
    assert all(DOCUMENT[x["start"] : x["end"]] == x["text"] for x in rows + entities)
    assert len(tag("--format=jsonl", "--lines").splitlines()) == 3


def test_text_stays_text_in_a_page_and_on_a_terminal(tag):
    parser, tags, shown = HTMLParser(), set(), []
    parser.handle_starttag, parser.handle_data = lambda name, _: tags.add(name), shown.append
    parser.feed(tag("--format=html"))
    assert DOCUMENT in "".join(shown)
    assert tags == {"meta", "title", "style", "body", "mark"}
    assert "\x1b" not in tag()
    assert "\x1b[0m" in tag("--format=colour")
    assert "\x1b[2J" not in tag("--format=colour")


def test_a_tagger_agrees_with_its_own_conll_output(tag, tagger_folder, tmp_path, cli):
    (test := tmp_path / "test").write_text(tag("--format=conll"), encoding="utf-8")
    assert json.loads(cli("evaluate", test, "--model", tagger_folder, "--json").out)["f1"] == 1

    test.write_text("a\tO\n\nb\tB-MISC\n" + test.read_text(encoding="utf-8"), encoding="utf-8")
    command = ["evaluate", test, "--model", tagger_folder]
    assert "test, line 3: unknown label 'MISC'" in cli(*command, status=1).err
    assert "MISC 0.00 0.00 0.00 1" in " ".join(cli(*command, "--allow-unknown-labels").out.split())


def test_texts_come_back_in_order_blank_ones_too(tagger_folder):
    texts = ["", "One. Two.", " ", "Three"]
    tagged = list(load_tagger(tagger_folder).tag(texts))
    assert [(x.text, len(x.sentences)) for x in tagged] == list(
        zip(texts, [0, 2, 0, 1], strict=True)
    )


def test_a_model_that_is_no_tagger_is_refused(model_folder, cli):
    assert "is not a tagger" in cli("tag", "--model", model_folder, status=1).err


def test_a_tagged_sentence_has_its_text(tagger_folder):
    [result] = load_tagger(tagger_folder).tag(["  It  didn't rain.  We (all) left! "])
    assert [x.text for x in result.sentences] == ["It  didn't rain.", "We (all) left!"]

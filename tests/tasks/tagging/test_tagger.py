"""Raw text to entities, and the `tag` and `evaluate` commands."""

import json
import math
import re
from html.parser import HTMLParser
from itertools import pairwise, product

import pytest

from elmo_hf import ElmoTokenizer, Tagger, load_tagger
from elmo_hf.tasks.spans import Span, find_spans
from elmo_hf.tasks.tagging.addresses import outside_addresses

from support.models import LABELS, TAGGER_TOKENIZER, encode, random_tagger

DOCUMENT = (
    "Zoë 😀 <b>met</b> Ada & Bob.\r\n\r\n  A title\r\nThey \x1b[2J play in Rome. It rained!\r\n"
)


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
    assert DOCUMENT.replace("\x1b", "\\x1b") in "".join(shown)
    assert tags == {"meta", "title", "style", "body", "mark", "div", "dl", "dt", "dd"}
    assert "\x1b" not in tag()
    assert "\x1b[0m" in tag("--format=colour")
    assert "\x1b[2J" not in tag("--format=colour")


def test_a_tagger_agrees_with_its_own_conll_output(tag, tagger_folder, tmp_path, cli):
    (tmp_path / "text").write_text(DOCUMENT.replace("\x1b", ""), encoding="utf-8")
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


def test_line_breaks_end_no_sentence_in_wrapped_text(tagger_folder, tmp_path, cli):
    (tmp_path / "text").write_text("She left the Bank of\nEngland. It rained\n\nOn\nMonday")
    command = ["tag", tmp_path / "text", "--model", tagger_folder, "--format=jsonl"]
    found = [json.loads(line)["text"] for line in cli(*command, "--wrapped").out.splitlines()]
    assert found == ["She left the Bank of\nEngland.", "It rained", "On\nMonday"]


@pytest.mark.parametrize("kind", ["text", "colour", "jsonl", "conll", "html"])
def test_no_format_passes_a_control_character(kind, tagger_folder, tmp_path, cli):
    (tmp_path / "text").write_text("Ada\x1b[2J \x9b2J\x7f \x07King\rran\x08", "utf-8")
    printed = cli("tag", tmp_path / "text", "--model", tagger_folder, "--format", kind).out
    assert not set(re.sub("\x1b\\[[0-9;]*m", "", printed)) & set("\x1b\x9b\x7f\x07\x08\r")


def test_no_name_is_found_in_an_address():
    addresses = ["John.Smith@Microsoft.com", "https://Paris.fr/London?q=Obama", "www.Google.com"]
    for result in load_tagger().tag(f"Ask Ada Lovelace at {x} in Rome." for x in addresses):
        assert [entity.text for entity in result.entities] == ["Ada Lovelace", "Rome"]
        assert sum(label != "O" for x in result.sentences for label in x.labels) == 3


def test_a_tagger_of_addresses_keeps_a_whole_one():
    text, spans = "Eve a@b.org", [Span(0, 2, "PER"), Span(1, 4, "EMAIL"), Span(1, 2, "EMAIL")]
    kept = outside_addresses(spans, text, ElmoTokenizer().word_offsets(text))
    assert list(kept) == [Span(0, 1, "PER"), Span(1, 4, "EMAIL")]


def test_wrong_input_is_named_by_its_row(tagger_folder):
    tagger = load_tagger(tagger_folder)
    with pytest.raises(TypeError, match="sentence 0 is the string 'Ada', not a list of words"):
        list(tagger.label(["Ada", "lived"]))
    with pytest.raises(TypeError, match="row 1, counted from 0, is None"):
        list(tagger.tag(["Ada", None]))


@pytest.mark.parametrize("options", [{}, {"constrain_crf": False}, {"use_crf": False}])
def test_a_score_is_the_share_of_all_paths_with_that_exact_entity(options):
    model, words = random_tagger(**options), ["Let", "play", "Zoë", "in", "ball"]
    model.classifier.output.bias.data[0] = -1 / model.config.head_gain
    output = model(**encode([words], TAGGER_TOKENIZER))
    emissions = output.get("emissions", output.logits)[0].tolist()
    crf = model.classifier.crf
    steps = crf.constrained(model.config.constraining_labels).tolist() if crf else None
    weights = {}
    for path in product(range(len(LABELS)), repeat=len(words)):
        score = sum(row[label] for row, label in zip(emissions, path, strict=True))
        score += sum(steps[a][b] for a, b in pairwise([-1, *path, -1])) if steps else 0
        weights[tuple(LABELS[label] for label in path)] = math.exp(score)

    _, result = Tagger(model, TAGGER_TOKENIZER).tag(["a b c d e f g h", " ".join(words)], False)
    [sentence] = result.sentences
    assert sentence.entities
    for span, entity in zip(find_spans(sentence.labels), sentence.entities, strict=True):
        own = slice(span.start, span.end)
        alike = (x for x in weights if x[own] == tuple(sentence.labels[own]))
        share = sum(weights[x] for x in alike if span in find_spans(x)) / sum(weights.values())
        assert entity.score == pytest.approx(share, abs=1e-4)

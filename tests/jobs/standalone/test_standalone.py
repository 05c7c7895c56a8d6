"""A standalone folder gives what the package gives."""

import json
import re
import runpy
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import elmo_hf
from elmo_hf import ElmoForSequenceClassification, ElmoTokenizer
from elmo_hf.model.modeling_elmo import ElmoForSimilarity

from support.comparing import roughly
from support.docs import code_of
from support.heads import POOLER, with_a_fitted_bag
from support.models import TAGGER_TOKENIZER, VOCABULARY, random_model, random_tagger, save

pytest.importorskip("onnxruntime")

LINES = [
    "Ada Lovelace lived in London. (She met Mr. Babbage.) Then Microsoft hired Zoë Ñúñez!",
    "",
    " \t ",
    "Write to Ada.Lovelace@Microsoft.com, Alan Turing, or see https://Paris.fr/Ada_Lovelace/Rome.",
    "We thank Maria www.London.org Lindqvist and let@play.in, let play.in/let/play play",
    "東京タワー is in Tokyo 😀👍🏽, İstanbul and e\u0301cole aren't; Москва и Владимир Путин.",
    f"{'Pneumono' * 40} met {'é' * 300} in {'寿' * 17}a\U00010437 <unk> <pad> \ufdd0Rome.",
    "Alan Turing\u2028Ada Lovelace\x0cNew York\x85Paris\x1cRome\u00a0Berlin",
    "Ada Lovelace and Alan Turing in Rome and " * 130,  # more words than a sentence may have
]
PIECES = [
    "Ada",
    "let",
    "play",
    " ",
    " ",
    ". ",
    "\n",
    "\r\n",
    "@",
    ".in",
    "/",
    "www.",
    "é",
    "語",
    ")",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=30).map("".join)
BIOUL = ["O", *(f"{position}-{type_}" for type_ in ("PER", "URL") for position in "BILU")]


def standalone(folder, out):
    elmo_hf.export(folder, out, "standalone")
    return runpy.run_path(str(out / "run.py"))["Model"]()


def tagged(tagger, texts):
    rows = (result.to_dict() for result in tagger.tag(texts, wrapped=False))
    return [{key: row[key] for key in ("text", "words", "labels", "entities")} for row in rows]


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("standalone")
    elmo_hf.export("bundled", folder, "standalone")
    return folder


WITHOUT_TORCH = """
import runpy, sys

sys.modules.update(dict.fromkeys(["torch", "transformers", "elmo_hf", "elmo_hf_settings", "onnx"]))
runpy.run_path(sys.argv[1], run_name="__main__")
"""


def run(folder, content):
    command = [sys.executable, "-c", WITHOUT_TORCH, folder / "run.py"]
    done = subprocess.run(command, input=content, capture_output=True)
    return [json.loads(line) for line in done.stdout.splitlines()], done


def test_each_line_gives_the_entities_of_tag_without_torch_until_one_is_not_text(bundled):
    rows, done = run(bundled, "\r\n".join(LINES).encode("utf-8-sig") + b"\ncaf\xe9\nRome")
    assert rows == roughly(tagged(elmo_hf.load_tagger(), LINES))
    assert [x["text"] for x in rows[0]["entities"][:2]] == ["Ada Lovelace", "London"]
    error = f"standard input, line {len(LINES) + 1}: this is not UTF-8 text"
    assert (done.returncode, done.stderr.decode().strip()) == (1, error)


def test_the_card_runs_and_explains_the_graph(bundled, monkeypatch, capsys):
    card = (bundled / "README.md").read_text("utf-8")
    assert "license: apache-2.0" in card
    assert elmo_hf.BUNDLED_TAGGER not in card
    assert len(re.findall(r"^\| `\w+` \| (In|Out)put", card, re.MULTILINE)) == 9
    monkeypatch.syspath_prepend(bundled)
    exec(code_of(bundled / "README.md"), {})
    del sys.modules["run"]
    assert "'text': 'London', 'type': 'LOC'" in capsys.readouterr().out


def labelled(names):
    return {"id2label": dict(enumerate(names))}


@pytest.mark.parametrize(
    ("options", "tokenizer"),
    [
        ({**labelled(BIOUL), "language": "de-AT"}, TAGGER_TOKENIZER),
        (
            {
                **labelled(["I-URL", "B-URL", "I-ORG"]),
                "use_crf": False,
                "char_feature_vocab_size": 5,
            },
            ElmoTokenizer(
                feature_words=["Ada", "let"], feature_characters="plé", lowercase_features=False
            ),
        ),
        (
            {**labelled(["NOUN", "VERB", "B-X"]), "char_feature_vocab_size": 262},
            ElmoTokenizer(feature_bytes=True, unspaced_scripts="split"),
        ),
        (
            {"max_characters_per_token": 6, "num_characters": 266, "word_embedding_size": 2},
            ElmoTokenizer(
                6, VOCABULARY, gives_vocab_ids=True, alphabet=["l", "語", "p"], feature_words=["in"]
            ),
        ),
    ],
    ids=["BIOUL", "softmax without O", "plain labels", "alphabet"],
)
def test_every_kind_of_tagger_agrees_on_any_text(options, tokenizer, tmp_path):
    folder = save(random_tagger(**options), tmp_path / "model", tokenizer)
    model, tagger = standalone(folder, tmp_path / "out"), elmo_hf.load_tagger(folder)
    texts = [*LINES[:-1], "players \ud800"]
    given(TEXTS)(lambda text: texts.append(text))()
    expected = tagged(tagger, texts)
    assert sum(len(row["entities"]) for row in expected) > 50
    assert [model.predict(text) for text in texts] == roughly(expected)


@pytest.mark.parametrize(
    "options",
    [
        {"num_labels": 3, **POOLER},
        {"num_labels": 1, "head": "linear"},
        {"num_labels": 4, "problem_type": "multi_label_classification", "pooling": "max"},
    ],
)
def test_every_kind_of_classifier_agrees_on_texts_and_pairs(options, tmp_path):
    trained = random_model(ElmoForSequenceClassification, task_lstm_size=5, **options)
    folder = save(with_a_fitted_bag(trained), tmp_path / "model", TAGGER_TOKENIZER)
    model = standalone(folder, tmp_path / "out")
    rows = [*((line,) for line in LINES), LINES[:2], LINES[3:5], [LINES[0], LINES[-1]], ["", "a"]]
    expected = [x.to_dict() for x in elmo_hf.load_classifier(folder).classify(map(tuple, rows))]
    assert [model.predict(*row) for row in rows] == roughly(expected)
    with pytest.raises(ValueError, match="100,001 words, over the limit"):
        model.predict("a " * 100_001)


def test_a_sentence_encoder_agrees(tmp_path):
    folder = save(random_model(ElmoForSimilarity, **POOLER), tmp_path / "model", TAGGER_TOKENIZER)
    model = standalone(folder, tmp_path / "out")
    expected = [result.to_dict() for result in elmo_hf.load_encoder(folder).predict(LINES)]
    assert [model.predict(line) for line in LINES] == roughly(expected)
    with pytest.raises(ValueError, match="give one text"):
        model.predict("A", "pair")


def test_a_classifier_of_pairs_reads_them_a_tab_apart(tmp_path, cli):
    trained = random_model(ElmoForSequenceClassification, head="linear", text_columns=["a", "b"])
    cli("export", "standalone", save(trained, tmp_path / "model"), tmp_path / "out")
    rows, done = run(tmp_path / "out", b"It rains.\tIt is wet.\nIt rains.\n")
    [expected] = elmo_hf.load_classifier(tmp_path / "model").classify([("It rains.", "It is wet.")])
    assert rows == [roughly(expected.to_dict())]
    assert b"line 2: give two texts, a tab apart" in done.stderr


def test_a_model_of_segmented_words_refuses_the_texts_that_the_package_does(tmp_path):
    tokenizer = ElmoTokenizer(unspaced_scripts="refuse", feature_words=["東京"])
    model = standalone(save(random_tagger(), tmp_path / "model", tokenizer), tmp_path / "out")
    for text in ["東京", "in 東京", "東京都 に 行く"]:
        assert model.predict(text)["words"] == tokenizer.tokenize(text)
    for text in ["in\n東京都", f"{'東' * 21} に"]:
        for split in model.predict, tokenizer.tokenize:
            with pytest.raises(ValueError, match="trained on segmented words"):
                split(text)


def test_what_cannot_run_standalone_is_refused_and_nothing_is_overwritten(
    bundled, model_folder, tmp_path, cli
):
    marked = save(random_tagger(type_vocab_size=2), tmp_path / "marked")
    for folder, cause in [(model_folder, "has no head"), (marked, "needs a marked word")]:
        assert cause in cli("export", "standalone", folder, tmp_path / "out", status=1).err
        assert not (tmp_path / "out").exists()
    assert "not an empty folder" in cli("export", "standalone", "bundled", bundled, status=1).err

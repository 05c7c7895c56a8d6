"""Going on from a trained model keeps what it knows."""

import json
import warnings
from itertools import product

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import AutoModelForTokenClassification, pipeline
from transformers.dynamic_module_utils import get_class_from_dynamic_module

import elmo_hf
from elmo_hf import BUNDLED_TAGGER, finetune, load_classifier, load_tagger
from elmo_hf.model.branch import LEEWAY, Branch
from elmo_hf.model.characters import numbered
from elmo_hf.model.label_schemes import as_iob2
from elmo_hf.training.progress import EpochReport
from elmo_hf_settings.reading import MULTIPLE

from support.models import SENTENCES, TAGGER_TOKENIZER, encode, random_tagger, save

STORY = "Ada Lovelace joined Microsoft in London and took codeine after dinner."
RAW = [
    f"{who} {did} {what} {when}."
    for who, did, what, when in product(
        ["Mary Jones", "The manager"],
        ["bought", "mentioned"],
        ["furniture", "tickets", "a sandwich", "Google"],
        ["in Paris", "on Monday"],
    )
]
RAW += [f"She took {x} after dinner." for x in ("photographs", "notes", "pictures", "lessons")]


def sentences(kind, names, frames):
    rows = product(names, map(str.split, frames))
    return [
        (
            [name if x == "_" else x for x in words],
            [f"B-{kind}" if x == "_" else "O" for x in words],
        )
        for name, words in rows
    ]


DRUGS = sentences(
    "DRUG",
    ["aspirin", "Ibuprofen", "codeine", "insulin", "warfarin", "morphine"],
    ["She took _ after dinner .", "He was given _ for the pain .", "They sell _ and water here"],
)
DAYS = sentences("DAY", ["Monday", "Friday", "Sunday"], ["We met on _ .", "It rained last _ too"])


def entities(folder, text=STORY):
    [result] = load_tagger(folder).tag([text])
    return [(x.text, x.type) for x in result.entities]


@pytest.fixture(scope="module")
def drugs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drugs")
    finetune(DRUGS, DRUGS[:2], folder, model=BUNDLED_TAGGER, epochs=12)
    return folder


@pytest.fixture(scope="module")
def twice(drugs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("twice")
    rows = [*DAYS * 3, (["Bob", "Smith", "left"], ["B-PER", "I-PER", "O"])]
    finetune(rows, DAYS[:2], folder, model=drugs, epochs=12)
    return folder


def test_a_new_type_is_learnt_and_the_old_ones_are_kept(drugs):
    old = [("Ada Lovelace", "PER"), ("Microsoft", "ORG"), ("London", "LOC")]
    assert [x for x in entities(drugs) if x[1] != "DRUG"] == entities(BUNDLED_TAGGER) == old
    assert ("codeine", "DRUG") in entities(drugs)
    before, after = (load_file(f"{x}/model.safetensors") for x in (BUNDLED_TAGGER, drugs))
    changed = [name for name, x in before.items() if not x.float().equal(after[name])]
    assert changed == ["classifier.crf.transitions"]  # which has more rows


def test_going_on_twice_keeps_both(drugs, twice):
    text = f"{STORY} We met on Friday."
    assert {*entities(BUNDLED_TAGGER, text), ("codeine", "DRUG"), ("Friday", "DAY")} <= {
        *entities(twice, text)
    }


def test_the_result_is_an_ordinary_model(twice, tmp_path):
    found = pipeline("ner", str(twice), aggregation_strategy="simple")(STORY)
    assert [(STORY[x["start"] : x["end"]], x["entity_group"]) for x in found] == entities(twice)

    tagger = load_tagger(twice)
    assert all(x.requires_grad for x in tagger.model.head.parameters())
    inputs = encode(SENTENCES, tagger.tokenizer)
    logits = tagger.model(**inputs).logits.detach()
    onnxruntime = pytest.importorskip("onnxruntime")
    elmo_hf.export(twice, tmp_path / "model.onnx", "onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    [exported] = session.run(None, {x.name: inputs[x.name].numpy() for x in session.get_inputs()})
    assert_close(torch.from_numpy(exported), logits, atol=2e-3, rtol=1e-3)


def test_its_own_code_runs_it(twice, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    cls = get_class_from_dynamic_module("modeling_elmo.ElmoForTokenClassification", twice)
    assert not cls.__module__.startswith("elmo_hf")
    tagger = load_tagger(twice)
    inputs = encode(SENTENCES, tagger.tokenizer)
    found, expected = (x(**inputs).logits for x in (cls.from_pretrained(twice), tagger.model))
    assert_close(found, expected, atol=1e-3, rtol=1e-3)


def test_other_labels_drop_the_branches(twice):
    load = AutoModelForTokenClassification.from_pretrained
    model = load(twice, num_labels=3, ignore_mismatched_sizes=True)
    assert not model.head.branches
    assert model(**encode(SENTENCES, load_tagger(twice).tokenizer)).logits.shape[2] == 3


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.sets(st.integers(1, 4), max_size=3), st.integers(1, 2), st.integers(0, 1000))
def test_no_branch_moves_the_odds_of_the_kept_labels_far(adapted, new, seed):
    torch.manual_seed(seed)
    branch = Branch(3, 0.0, known=5, added=new, adapted=sorted(adapted), sources=[0])
    for parameter in branch.parameters():
        torch.nn.init.normal_(parameter, std=3)
    scores = 5 * torch.randn(2, 4, 5)
    after = branch(torch.randn(2, 4, 3), torch.tensor([4, 2]), scores).scores

    def log_odds(x):
        others = [label for label in range(x.shape[2]) if label not in branch.kept]
        return x[..., branch.kept] - x[..., others].logsumexp(2, keepdim=True)

    steps = 2 if adapted else 1
    assert (log_odds(after) - log_odds(scores)).abs().max() <= steps * LEEWAY + 1e-3


BIOES = ["O", *(f"{at}-{kind}" for kind in ("PER", "LOC") for at in "BIES")]
HEADS = {
    "BIOES": {"id2label": dict(enumerate(map(as_iob2, BIOES))), "label2id": numbered(BIOES)},
    "linear": {"head": "linear", "use_crf": False, "task_lstm_layers": 0},
    "no ELMo": {"use_elmo": False, "constrain_crf": False, "mix_dropout": 0.5},
    "plain labels": {"id2label": dict(enumerate(["NOUN", "VERB", "X"])), "use_crf": False},
}


@pytest.mark.parametrize("head", HEADS)
def test_any_tagger_learns_a_type_and_keeps_its_scores_for_the_others(head, tmp_path):
    old = random_tagger(**HEADS[head])
    if head != "plain labels":  # a trained tagger calls most words O
        old.head.output.bias.data[0] += 0.5
    base = save(old, tmp_path / "base", TAGGER_TOKENIZER)
    labels = ["X", "NEW", "NEW"] if head == "plain labels" else ["O", "B-NEW", "I-NEW"]
    rows = [(["ein", "großes", "Ding"], labels)] * 8
    options = {"model": base, "epochs": 25, "learning_rate": 0.03}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a random tagger finds anything
        finetune(rows, rows, tmp_path / "new", **options)

    new, inputs = load_tagger(tmp_path / "new").model, encode(SENTENCES, TAGGER_TOKENIZER)
    [branch] = new.head.branches
    assert any(name.endswith("NEW") for name in new.config.label_names)
    before, after = (
        output.get("emissions", output.logits)[..., branch.kept].log_softmax(2)
        for output in (old(**inputs), new(**inputs))
    )
    assert_close(after, before, atol=1e-4, rtol=1e-4)
    losses = json.loads((tmp_path / "new" / "finetuning.json").read_text())["loss_by_epoch"]
    assert losses[-1] < 0.1 * losses[0]


def test_labelling_an_old_type_adapts_it(tmp_path):
    names = ["Ada", "Bob", "Carl", "Dora"]
    rows = sentences("PER", [f"@{x.lower()}_99" for x in names], ["thanks _ !", "cc _ lol"]) * 3
    text = "thanks @eve_99 ! Microsoft is in London."
    record = finetune(rows, rows, tmp_path, model=BUNDLED_TAGGER, epochs=10)
    assert record["f1"] == 1
    assert {("Microsoft", "ORG"), ("London", "LOC")} <= {*entities(tmp_path, text)}
    assert elmo_hf.evaluate(rows, BUNDLED_TAGGER)["f1"] < 0.5


def test_raw_text_is_rehearsed_against_false_finds_and_the_agreement_is_told(drugs, tmp_path, cli):
    (raw := tmp_path / "raw.txt").write_text("\n".join(RAW))
    lines = ["".join(map("{} {}\n".format, *row)) for row in DRUGS]
    (data := tmp_path / "drugs.txt").write_text("\n".join(lines))
    out, options = tmp_path / "out", ["--model", BUNDLED_TAGGER, "--epochs=6"]
    printed = cli("finetune", data, "--unlabelled", raw, "--output", out, *options)
    assert "never label LOC, ORG, PER" in printed.err
    agreement = json.loads((out / "finetuning.json").read_text())["agreement"]
    assert agreement["score"] > 0.9
    assert agreement["support"] >= 30
    assert f"old labels: F1 {100 * agreement['score']:.1f}" in printed.out
    assert "model-labelled" in (out / "README.md").read_text()

    def false_finds(folder):
        return sum(kind == "DRUG" for _, kind in entities(folder, " ".join(RAW)))

    assert false_finds(out) < false_finds(drugs)
    assert ("codeine", "DRUG") in entities(out)


def test_one_raw_sentence_hardly_changes_how_readily_a_new_type_is_found(tmp_path):
    def biases(name, **options):
        finetune(DRUGS, DRUGS, tmp_path / name, model=BUNDLED_TAGGER, epochs=1, **options)
        branch = AutoModelForTokenClassification.from_pretrained(tmp_path / name).head.last_part
        return branch.output.state_dict()["bias"]

    assert (biases("rehearsed", unlabelled=RAW[:1]) - biases("plain")).abs().max() < 0.5


def test_raw_text_needs_a_model_to_label_it(model_folder, tmp_path):
    with pytest.raises(ValueError, match="--unlabelled needs a model"):
        finetune(DRUGS, DRUGS, tmp_path, model=model_folder, unlabelled=RAW)


def test_a_type_that_a_kept_one_covers_gets_a_warning(tmp_path):
    rows = sentences("CITY", ["London", "Paris"], ["She lives in _ ."])
    with pytest.warns(UserWarning) as warned:
        finetune(rows, rows, tmp_path, model=BUNDLED_TAGGER, epochs=1)
    assert "2 of the data's 2 CITY are LOC" in str(warned[0].message)


TOPICS = {
    "weather": ["will it rain {}", "how cold is it {}", "is snow forecast {}"],
    "alarm": ["wake me up {}", "set an alarm for {}", "ring the alarm {}"],
    "music": ["play a song {}", "put on some jazz {}", "play my music {}"],
    "food": ["order a pizza {}", "i want a burger {}", "cook me pasta {}"],
}
TIMES = ["today", "tomorrow", "tonight", "at noon", "on friday", "this week"]


def texts(*topics, times=TIMES):
    return [(x.format(time), topic) for topic in topics for x in TOPICS[topic] for time in times]


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("classifier"), texts("weather", "alarm", "music")
    finetune(rows, rows[::9], folder, task="classification", epochs=8, lstm_size=32)
    return folder


@pytest.mark.parametrize("others", [(), ("alarm",), ("weather", "alarm", "music"), "raw text"])
def test_a_classifier_learns_a_class_and_keeps_the_rest(others, classifier, tmp_path):
    old = texts("weather", "alarm", "music", times=["now", "next monday"])
    options = {"task": "classification", "model": classifier, "epochs": 10}
    if others == "raw text":
        others, options["unlabelled"] = (), [text for text, _ in texts("weather", "music")]
    record = finetune(texts("food") + texts(*others, times=["today"]), None, tmp_path, **options)
    assert elmo_hf.evaluate(old, tmp_path)["accuracy"] == 1
    assert elmo_hf.evaluate(texts("food", times=["now", "soon"]), tmp_path)["accuracy"] > 0.6
    assert record["agreement"]["score"] == (1 if others or "unlabelled" in options else None)


def test_a_new_label_among_several_leaves_the_others_as_they_were(tmp_path):
    rows = [(text, [topic]) for text, topic in texts("weather", "alarm")]
    options = {"task": "classification", "problem_type": MULTIPLE, "epochs": 10}
    finetune(rows, rows, tmp_path / "old", head="linear", **options)
    more = [(text, ["food"] if topic == "food" else []) for text, topic in texts("food", "alarm")]
    record = finetune(more, more, tmp_path / "new", model=tmp_path / "old", **options)
    assert record["macro_f1"] > 0.9
    assert record["agreement"]["score"] == 1
    [before], [after] = (load_classifier(tmp_path / x).predict(["rain"]) for x in ("old", "new"))
    assert after.probabilities["weather"] == pytest.approx(before.probabilities["weather"])


@pytest.mark.parametrize("task", ["tagging", "classification"])
def test_a_stopped_run_goes_on_as_it_would_have(task, classifier, tmp_path, monkeypatch):
    base, rows = classifier, texts("food", "alarm")
    if task == "tagging":
        base, rows = save(random_tagger(), tmp_path / "base", TAGGER_TOKENIZER), DRUGS
    steps = iter(range(6))

    def run(name, raw=RAW[:4], **options):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a random tagger finds anything
            finetune(rows, rows, tmp_path / name, task=task, model=base, unlabelled=raw, **options)
        return load_file(tmp_path / name / "model.safetensors")

    def interrupt(*_):
        if next(steps, None) is None:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(EpochReport, "on_step_end", interrupt)
        run("stopped", epochs=3)
    with pytest.raises(ValueError, match="--unlabelled text has changed"):
        run("stopped", RAW[:3], resume=True)
    assert_close(run("stopped", resume=True), run("whole", epochs=3))

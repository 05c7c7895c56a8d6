"""Converted checkpoints against what bilm-tf and AllenNLP computed from the same files."""

import json
import re
import runpy
import shutil

import numpy as np
import pytest
import torch
from transformers import (
    AutoModel,
    AutoModelForPreTraining,
    AutoModelForQuestionAnswering,
    AutoModelForTokenClassification,
    AutoTokenizer,
    pipeline,
)

from elmo_hf import ElmoState, load_answerer, load_tagger
from elmo_hf.conversion import convert

from support.shared import REFERENCE, needs_shared, sentences

pytestmark = needs_shared

SMALL_CASES = [
    "no-clips",
    "no-cnn-projection",
    "no-highway",
    "no-lstm-projection",
    "no-skip",
    "short-words",
    "standard",
    "tanh",
    "three-layers",
    "tight-clips",
]


def load(folder, auto=AutoModel, **options):
    inputs = AutoTokenizer.from_pretrained(folder)(
        sentences(), is_split_into_words=True, padding=True, return_tensors="pt"
    )
    return auto.from_pretrained(folder, **options).requires_grad_(False), inputs


def assert_agrees(actual, expected, name, count=7):
    """`actual` is (batch, ..., words, width), and `expected` has an array for each sentence."""
    for k, words in enumerate(sentences()[:count]):
        ours = actual[k, ..., : len(words), :]
        np.testing.assert_allclose(ours, expected[f"{name}_{k}"], rtol=0, atol=1e-4)


def layers(output):
    return torch.stack(output.hidden_states, dim=1)


@pytest.mark.parametrize("case", [*SMALL_CASES, "size-small", "size-original"])
def test_case_agrees_with_bilm_tf(case, tmp_path):
    folder = REFERENCE / "cases" / case
    options, weights = folder / "options.json", tmp_path / "weights.hdf5"
    synthesize = runpy.run_path(str(REFERENCE / "synthesize.py"))["synthesize"]
    synthesize(json.loads(options.read_text()), weights)
    convert(None, tmp_path / "model", options=options, weights=weights)
    model, inputs = load(tmp_path / "model", output_hidden_states=True)
    expected = np.load(folder / "expected.npz")

    assert_agrees(layers(model(**inputs)), expected, "fresh", 7 if case in SMALL_CASES else 4)
    if case in SMALL_CASES:  # no carried outputs were recorded at the published sizes
        state = model(**inputs, output_state=True).state
        assert_agrees(layers(model(**inputs, state=state)), expected, "carried")


@pytest.mark.parametrize("part", ["weights.hdf5", "checkpoint"])
@pytest.mark.parametrize("name", ["bilm-tf-training", "bilm-tf-tokens"])
def test_a_training_run_gives_bilm_tfs_layers(name, part, tmp_path):
    folder = REFERENCE / "checkpoints" / name
    convert(folder / part, tmp_path)
    model, inputs = load(tmp_path, output_hidden_states=True)
    assert_agrees(layers(model(**inputs)), np.load(folder / "expected.npz"), "fresh")


@pytest.mark.parametrize("name", ["bilm-tf-training", "bilm-tf-tokens"])
def test_a_training_checkpoint_gives_bilm_tfs_probabilities(name, tmp_path):
    folder = REFERENCE / "checkpoints" / name
    convert(folder / "checkpoint", tmp_path)
    model, _ = load(tmp_path, AutoModelForPreTraining)
    tokenizer, expected = AutoTokenizer.from_pretrained(tmp_path), np.load(folder / "expected.npz")
    perplexities = json.loads((folder / "expected.json").read_text())
    config, streamed = model.config, []
    state = ElmoState(
        *(torch.zeros(2, 2, 1, n) for n in (config.projection_size, config.cell_size))
    )
    for k, words in enumerate(sentences()):
        inputs = tokenizer(words, is_split_into_words=True, return_labels=True, return_tensors="pt")
        output, logits = model(**inputs), model(**{**inputs, "labels": None}).logits
        for index, direction in enumerate(["forward", "backward"]):
            for kind, ours in [("logprob", output.log_probs), ("logits", logits)]:
                theirs = expected[f"{direction}_{kind}_{k}"]
                np.testing.assert_allclose(ours[0, :, index], theirs, rtol=0, atol=1e-4)
        assert output.loss.exp() == pytest.approx(perplexities["sentence_perplexity"][k], rel=1e-4)

        streamed.append(model(**inputs, state=state).log_probs[0])
        # In bilm-tf's stream, a sentence's closing boundary is predicted but never read.
        words = inputs["char_ids"], inputs.get("vocab_ids"), inputs["attention_mask"].bool()
        _, state = model.elmo.bilm(*words, state, closed=False)
    stream_perplexity = (-torch.cat(streamed).mean()).exp()
    assert stream_perplexity == pytest.approx(perplexities["stream_perplexity"], rel=1e-4)


@pytest.mark.parametrize("removed", ["nothing", "cnn_5_6_8_24_sample.json"])
def test_many_langs_agrees_with_or_without_its_architecture_file(removed, tmp_path):
    folder = REFERENCE / "checkpoints" / "elmoformanylangs-elmo"
    shutil.copytree(folder / "model", tmp_path / "source", ignore=shutil.ignore_patterns(removed))
    convert(tmp_path / "source", tmp_path / "model")
    model, inputs = load(tmp_path / "model", output_hidden_states=True)
    for name in ("fresh", "batched"):
        assert_agrees(layers(model(**inputs)), np.load(folder / "expected.npz"), name)


def test_the_plain_lstm_of_many_langs_is_refused_by_name(tmp_path):
    with pytest.raises(ValueError, match=r'encoder.name is "lstm".*not an ELMo'):
        convert(REFERENCE / "checkpoints" / "elmoformanylangs-lstm", tmp_path)


@pytest.mark.parametrize("name", ["allennlp-crf-tagger", "allennlp-crf-tagger-published-layout"])
def test_a_crf_tagger_agrees_with_allennlp(name, tmp_path):
    folder = REFERENCE / "checkpoints" / name
    convert(folder / "model.tar.gz", tmp_path)
    model, inputs = load(tmp_path, AutoModelForTokenClassification)
    expected, output = np.load(folder / "expected.npz"), model(**inputs)
    assert_agrees(model.elmo(**inputs).last_hidden_state, expected, "elmo")
    assert_agrees(output.emissions, expected, "logits")

    decoded = json.loads((folder / "expected.json").read_text())
    lengths, best = inputs["attention_mask"].sum(1), output.logits.argmax(2)
    tags = [
        [model.config.label_names[i] for i in row[:n]]
        for row, n in zip(best.tolist(), lengths, strict=True)
    ]
    assert tags == decoded["tags"]
    # Only our tagger knows that a web address holds no entity.
    texts = [" ".join(word for word in words if "://" not in word) for words in sentences()]
    groups = pipeline("ner", str(tmp_path), aggregation_strategy="simple")(texts)
    ours = [result.entities for result in load_tagger(tmp_path).tag(texts, split=False)]
    spans = [[(x["start"], x["end"], x["entity_group"]) for x in row] for row in groups]
    assert any(spans)
    assert spans == [[(x.start, x.end, x.type) for x in row] for row in ours]
    likelihoods = model.head.crf.log_likelihood(output.emissions, best, lengths)
    assert likelihoods.tolist() == pytest.approx(decoded["tags_log_likelihood"], abs=1e-4)


def test_zeros_after_the_end_of_a_word_are_padding(tmp_path):
    source = tmp_path / "source"
    shutil.unpack_archive(REFERENCE / "checkpoints" / "allennlp-bidaf" / "model.tar.gz", source)
    text = (source / "config.json").read_text()

    def converted(name, end):
        (source / "config.json").write_text(re.sub(r"\[\s*260\s*\]", end, text))
        convert(source, tmp_path / name)
        files = ("model.safetensors", "config.json", "tokenizer_config.json")
        return [(tmp_path / name / file).read_bytes() for file in files]

    assert converted("padded", "[260, 0, 0, 0, 0, 0]") == converted("plain", "[260]")
    with pytest.raises(ValueError, match=r"end_tokens is \[260, 0, 7\]"):
        converted("other", "[260, 0, 7]")


def test_bidaf_agrees_with_allennlp(tmp_path):
    folder = REFERENCE / "checkpoints" / "allennlp-bidaf"
    convert(folder / "model.tar.gz", tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).tokenize("co-op") == ["co", "-", "op"]
    cases = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    questions, passages = ([case[key] for case in cases] for key in ("question", "passage"))
    inputs = AutoTokenizer.from_pretrained(tmp_path)(
        questions, passages, is_split_into_words=True, padding=True, return_tensors="pt"
    )
    output = AutoModelForQuestionAnswering.from_pretrained(tmp_path).requires_grad_(False)(**inputs)
    expected = np.load(folder / "expected.npz")
    for k, in_passage in enumerate(inputs["token_type_ids"] == 1):
        for name in "start_logits", "end_logits":
            ours = output[name][k, in_passage]
            np.testing.assert_allclose(ours, expected[f"{name}_{k}"], rtol=0, atol=1e-4)

    pairs = [(" ".join(case["question"]), " ".join(case["passage"])) for case in cases]
    answers = load_answerer(tmp_path).answer(pairs, pretokenized=True)
    for case, answer in zip(cases, answers, strict=True):
        first, last = case["best_span"]
        assert answer.text == " ".join(case["passage"][first : last + 1])
        assert answer.start == sum(len(word) + 1 for word in case["passage"][:first])


@pytest.mark.parametrize(("layer_norm", "name"), [(False, "mix"), (True, "layer_norm_alone")])
def test_mix_agrees_with_allennlp(layer_norm, name, tmp_path):
    folder = REFERENCE / "checkpoints" / "allennlp-scalar-mix"
    convert(folder, tmp_path)
    model, inputs = load(tmp_path, mix_layer_norm=layer_norm, output_hidden_states=True)
    mix = json.loads((folder / "expected.json").read_text())
    model.scalar_mix.weights.copy_(torch.tensor(mix["scalar_parameters"]))
    model.scalar_mix.gamma.fill_(mix["gamma"])
    expected = dict(np.load(folder / "expected.npz"))
    expected |= {f"layers_{k}": expected[f"layers_with_boundaries_{k}"][:, 1:-1] for k in range(7)}

    output = model(**inputs)
    assert_agrees(layers(output), expected, "layers")
    assert_agrees(output.last_hidden_state, expected, name)

import numpy as np
import pytest

import elmo_hf
from elmo_hf import (
    ElmoForSequenceClassification,
    ElmoForTokenClassification,
    ElmoModel,
    ElmoTokenizer,
)
from elmo_hf.model.modeling_elmo import ElmoForSimilarity

from support.heads import POOLER, with_a_fitted_bag
from support.models import (
    SENTENCES,
    TAGGER,
    TAGGER_TOKENIZER,
    VOCABULARY,
    encode,
    random_model,
    save,
)

onnxruntime = pytest.importorskip("onnxruntime")

PLAIN = {"cell_size": 6, "cell_clip": None, "skip_connections": False, "activation": "tanh"}


@pytest.mark.parametrize(
    ("cls", "options"),
    [
        (ElmoModel, {"cell_clip": 0.5, "projection_clip": 0.3}),
        (ElmoModel, {**PLAIN, "mix_layer_norm": True, "word_embedding_size": 2}),
        (ElmoForTokenClassification, {"num_labels": 3}),
        (ElmoForTokenClassification, TAGGER),
        (ElmoForTokenClassification, {**TAGGER, "char_feature_vocab_size": 5, "use_elmo": False}),
    ],
)
def test_onnxruntime_equals_pytorch_for_any_batch(cls, options, tmp_path, cli):
    tables = {"feature_words": ["play", "let"], "feature_characters": ["p", "l", "x"]}
    tokenizer = ElmoTokenizer(vocabulary=VOCABULARY, gives_vocab_ids=True, **tables)
    model = random_model(cls, **options).requires_grad_(False)
    cli("export", "onnx", save(model, tmp_path / "model", tokenizer), tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for batch, side in [(SENTENCES, "left"), (SENTENCES[::-1], "right"), ([[]], "right")]:
        inputs = encode(batch, tokenizer, padding_side=side)
        found = session.run(None, {x.name: inputs[x.name].numpy() for x in session.get_inputs()})
        output = model(**inputs, output_hidden_states=True)
        expected = [output[0], *(output.hidden_states if cls is ElmoModel else [])]
        np.testing.assert_allclose(np.stack(found), np.stack(expected), rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {"num_labels": 3, "head": "attention"},
        {"num_labels": 3, "ngram_buckets": 1009, **POOLER},
        {"num_labels": 1, "problem_type": "regression", "head": "linear"},
        {"num_labels": 4, "problem_type": "multi_label_classification", "pooling": "max"},
    ],
)
def test_a_classifier_agrees_on_texts_and_pairs(options, tmp_path):
    model = random_model(ElmoForSequenceClassification, task_lstm_size=5, **options)
    folder = save(with_a_fitted_bag(model), tmp_path / "model", TAGGER_TOKENIZER)
    elmo_hf.export(folder, tmp_path / "model.onnx", "onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    long = [[f"w{n % 7}" for n in range(length)] for length in (600, 530)]
    for firsts, seconds, side in [
        (SENTENCES, None, "right"),
        (SENTENCES, SENTENCES[::-1], "left"),
        (SENTENCES[:3], SENTENCES[1:], "right"),
        ([[]], None, "right"),
        ([["ÉCOLE", "école", "Ωμέγα", "a" + "寿" * 20, "\0"]], [["İ", "in", "in"]], "right"),
        (long[:1], long[1:], "right"),
    ]:
        inputs = encode(firsts, TAGGER_TOKENIZER, text_pair=seconds, padding_side=side)
        [found] = session.run(None, {x.name: inputs[x.name].numpy() for x in session.get_inputs()})
        np.testing.assert_allclose(found, model(**inputs).logits.detach(), rtol=0, atol=1e-4)


@pytest.mark.parametrize("layers", [0, 2])
def test_a_sentence_encoder_agrees_for_any_batch(layers, tmp_path):
    model = random_model(ElmoForSimilarity, **POOLER | {"pooler_layers": layers})
    elmo_hf.export(save(model, tmp_path / "in", TAGGER_TOKENIZER), tmp_path / "out.onnx", "onnx")
    session = onnxruntime.InferenceSession(tmp_path / "out.onnx")
    for batch, side in [(SENTENCES, "left"), (SENTENCES[::-1], "right"), ([[]], "right")]:
        inputs = encode(batch, TAGGER_TOKENIZER, padding_side=side)
        given = {x.name: inputs[x.name].numpy() for x in session.get_inputs()}
        [found] = session.run(["pooler_output"], given)
        np.testing.assert_allclose(found, model(**inputs).pooler_output.detach(), atol=1e-5)


def test_a_model_of_another_task_is_refused(tmp_path, cli):
    folder = save(random_model(elmo_hf.ElmoForQuestionAnswering), tmp_path / "model")
    assert "only encoders" in cli("export", "onnx", folder, tmp_path / "out.onnx", status=1).err
    assert not (tmp_path / "out.onnx").exists()

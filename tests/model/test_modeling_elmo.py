import copy
import pickle
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from transformers import (
    AutoModel,
    AutoModelForPreTraining,
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    Trainer,
    TrainingArguments,
    pipeline,
)

from elmo_hf import ElmoForLanguageModeling, ElmoForTokenClassification, ElmoModel, set_engine
from elmo_hf.conversion import convert

from support import numpy_elmo
from support.models import SENTENCES, TOKENIZER, encode, random_model, save, tiny_config, trainable

ARCHITECTURES = {
    "standard": {},
    "tanh": {"cnn": {"activation": "tanh"}},
    "no highway": {"cnn": {"n_highway": 0}},
    "short words": {"cnn": {"max_characters_per_token": 6}},
    "no word projection": {"lstm": {"projection_dim": 10}},
    "no lstm projection": {"lstm": {"dim": 6, "proj_clip": 0.1}},
    "one layer": {"lstm": {"n_layers": 1}},
    "three layers": {"lstm": {"n_layers": 3}},
    "no skip": {"lstm": {"use_skip_connections": False}},
    "no clips": {"lstm": {"cell_clip": None, "proj_clip": None}},
    "tight clips": {"lstm": {"cell_clip": 0.3, "proj_clip": 0.1}},
}
CLASSES = [
    (ElmoModel, AutoModel),
    (ElmoForTokenClassification, AutoModelForTokenClassification),
    (ElmoForLanguageModeling, AutoModelForPreTraining),
]
MODEL = random_model(ElmoModel, mix_layer_norm=True).requires_grad_(False)


@pytest.fixture(params=["reference", "auto"])
def plain_or_fast(request):
    with set_engine(request.param):
        yield


def converted(options, tmp_path, **changes):
    convert(numpy_elmo.write_checkpoint(tmp_path / "source", options), tmp_path / "model")
    model = AutoModel.from_pretrained(tmp_path / "model", **changes).requires_grad_(False)
    return model, encode(SENTENCES, AutoTokenizer.from_pretrained(tmp_path / "model"))


def train(model, rows, tmp_path):
    arguments = TrainingArguments(
        tmp_path, max_steps=40, learning_rate=0.03, save_strategy="no", use_cpu=True
    )
    collator = DataCollatorForTokenClassification(TOKENIZER)
    trainer = Trainer(model, arguments, collator, train_dataset=rows, eval_dataset=rows)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < 0.8 * before


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.usefixtures("plain_or_fast")
def test_layers_follow_the_equations_fresh_and_with_carried_state(architecture, tmp_path):
    options = numpy_elmo.make_options(**ARCHITECTURES[architecture])
    weights = numpy_elmo.make_weights(options)
    model, inputs = converted(options, tmp_path, output_hidden_states=True)
    first = model(**inputs, output_state=True)
    assert_close(model(**inputs).hidden_states, first.hidden_states)
    for row, words in enumerate(SENTENCES):
        state = {}
        for output in (first, model(**inputs, state=first.state)):
            expected = numpy_elmo.layers(words, options, weights, state)[:, 1:-1]
            actual = torch.stack(output.hidden_states)[:, row, : len(words)]
            np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("layer_norm", [False, True])
def test_mix_follows_the_equation(layer_norm, tmp_path):
    options = numpy_elmo.make_options()
    model, inputs = converted(options, tmp_path, mix_layer_norm=layer_norm)
    model.scalar_mix.weights.copy_(torch.tensor([0.5, -1.0, 2.0]))
    model.scalar_mix.gamma.fill_(1.7)
    for actual, words in zip(model(**inputs).last_hidden_state, SENTENCES, strict=True):
        layers = numpy_elmo.layers(words, options, numpy_elmo.make_weights(options))
        expected = numpy_elmo.mix(layers, [0.5, -1.0, 2.0], 1.7, layer_norm)[1:-1]
        np.testing.assert_allclose(actual[: len(words)], expected, rtol=0, atol=1e-5)


@given(
    st.lists(st.lists(st.text(max_size=60), max_size=8), min_size=1, max_size=5),
    st.sampled_from(["left", "right"]),
)
def test_vectors_do_not_depend_on_the_batch_or_the_padding(sentences, side):
    inputs = encode(sentences, padding_side=side, pad_to_multiple_of=3)
    batch = MODEL(**inputs).last_hidden_state
    for words, vectors, mask in zip(sentences, batch, inputs["attention_mask"].bool(), strict=True):
        alone = MODEL(**encode([words])).last_hidden_state[0]
        assert_close(vectors[mask], alone, rtol=0, atol=1e-5)
        assert not vectors[~mask].any()


def test_more_words_than_one_group_are_encoded_alike():
    words = [str(n) * (n % 9) for n in range(400)]
    together = MODEL(**encode([words]), output_hidden_states=True).hidden_states[0][0]
    alone = [
        MODEL(**encode([[w]]), output_hidden_states=True).hidden_states[0] for w in words[::37]
    ]
    assert_close(together[::37], torch.cat(alone)[:, 0])


def test_the_unfrozen_bilm_trains_under_autocast():
    model = random_model(ElmoForLanguageModeling, num_sampled=4).train()
    with torch.autocast("cpu", torch.bfloat16):
        loss = model(**encode(SENTENCES, return_labels=True)).loss
    loss.backward()
    assert all(p.grad.isfinite().all() and p.grad.any() for p in model.elmo.bilm.parameters())


def test_a_masked_word_is_left_out():
    inputs = encode([["a", "b", "c"]])
    inputs["attention_mask"][0, 1] = 0
    expected = MODEL(**encode([["a", "c"]])).last_hidden_state
    assert_close(MODEL(**inputs).last_hidden_state[:, [0, 2]], expected)


def test_wrong_inputs_are_named():
    inputs = encode(SENTENCES)
    with pytest.raises(ValueError, match="reads char_ids"):
        MODEL(inputs["input_ids"])
    with pytest.raises(ValueError, match=r"\(batch, words, 50\)"):
        MODEL(char_ids=inputs["char_ids"][..., :20])
    with pytest.raises(ValueError, match="needs a state of the shapes"):
        MODEL(**inputs, state=MODEL(**encode([["a"]]), output_state=True).state)


@pytest.mark.parametrize(("cls", "auto"), CLASSES)
def test_saving_and_loading_changes_nothing(cls, auto, tmp_path):
    model = random_model(cls, mix_layer_norm=True, cell_clip=None)
    loaded, report = auto.from_pretrained(save(model, tmp_path), output_loading_info=True)
    assert type(loaded) is cls
    assert not any(report.values())
    assert (tmp_path / "model.safetensors").exists()
    assert str(tmp_path) not in "".join(path.read_text() for path in tmp_path.glob("*.json"))
    inputs = encode(SENTENCES)
    for twin in (loaded, copy.deepcopy(loaded), pickle.loads(pickle.dumps(loaded))):
        assert_close(twin.state_dict(), model.state_dict(), rtol=0, atol=0)
        # A product's last bit may follow its weights' address, which in a mapped file is any.
        model.load_state_dict(twin.state_dict(), assign=True)
        assert torch.equal(twin(**inputs, return_dict=False)[0], model(**inputs)[0])


def test_a_new_head_starts_sound_on_the_loaded_base(model_folder):
    base = AutoModel.from_pretrained(model_folder)
    load = AutoModelForTokenClassification.from_pretrained
    model = load(model_folder, num_labels=5, head="linear")
    model.set_gain(1)
    assert_close(model.elmo.state_dict(), base.state_dict(), rtol=0, atol=0)
    assert 0.1 < model.classifier.output.weight.std() < 0.6
    assert not model.classifier.output.bias.any()


def test_a_new_mix_is_the_average():
    output = ElmoModel(tiny_config())(**encode(SENTENCES), output_hidden_states=True)
    assert_close(output.last_hidden_state, torch.stack(output.hidden_states).mean(0))


def test_the_bilm_is_frozen_unless_asked_and_the_choice_is_saved(model_folder, tmp_path):
    task = {
        "elmo.scalar_mix.weights",
        "elmo.scalar_mix.gamma",
        "classifier.output.weight",
        "classifier.output.bias",
    }
    load = partial(AutoModelForTokenClassification.from_pretrained, head="linear")
    assert trainable(ElmoForTokenClassification(tiny_config(head="linear"))) == task
    assert trainable(load(model_folder)) == task
    unfrozen = load(model_folder, freeze_bilm=False)
    assert (
        trainable(unfrozen)
        == trainable(load(save(unfrozen, tmp_path)))
        == set(dict(unfrozen.named_parameters()))
    )


@pytest.mark.parametrize("freeze", [True, False])
def test_trainer_moves_only_what_is_not_frozen(freeze, tmp_path):
    options = {"projection_size": 32, "cell_size": 40, "head": "linear", "head_gain": 1}
    model = random_model(ElmoForTokenClassification, freeze_bilm=freeze, **options)
    before = copy.deepcopy(model.state_dict())
    rows = [
        {**TOKENIZER(words, is_split_into_words=True), "labels": [len(w) % 2 for w in words]}
        for words in SENTENCES
    ]
    train(model, rows, tmp_path)
    moved = {name for name, x in model.state_dict().items() if not torch.equal(x, before[name])}
    assert moved == trainable(model)


def test_the_loss_includes_the_l2_penalty_and_survives_having_no_labels():
    inputs = encode(SENTENCES)
    labels = torch.full_like(inputs["input_ids"], -100)
    model = random_model(ElmoForTokenClassification, mix_l2=0.5)
    expected = 0.5 * (model.elmo.scalar_mix.weights**2).sum()
    assert_close(model(**inputs, labels=labels).loss, expected)


def test_mix_dropout_acts_in_training_alone():
    model, inputs = random_model(ElmoModel, mix_dropout=0.5), encode(SENTENCES[:1])
    assert model(**inputs).last_hidden_state.all()
    assert 0.2 < (model.train()(**inputs).last_hidden_state == 0).float().mean() < 0.8


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_other_precisions_give_nearly_the_same_vectors(dtype):
    inputs = encode(SENTENCES)
    actual = copy.deepcopy(MODEL).to(dtype)(**inputs).last_hidden_state
    assert actual.dtype == dtype
    assert_close(actual.float(), MODEL(**inputs).last_hidden_state, rtol=0, atol=0.1)


def test_the_pipeline_gives_words_with_their_offsets():
    text = "Zoë doesn't live in the U.S."
    tagger = pipeline(
        "token-classification", random_model(ElmoForTokenClassification), tokenizer=TOKENIZER
    )
    found = tagger([text, "Hi"], batch_size=2)[0]
    assert [text[x["start"] : x["end"]] for x in found] == TOKENIZER.tokenize(text)


@pytest.mark.parametrize("side", ["left", "right"])
def test_each_direction_predicts_its_next_word(side, tmp_path):
    options = numpy_elmo.make_options()
    base, _ = converted(options, tmp_path)
    base.config.vocab_size = 7
    model = ElmoForLanguageModeling(base.config).eval().requires_grad_(False)
    model.elmo.load_state_dict(base.state_dict())
    model.softmax.weight.normal_()
    output = model(**encode(SENTENCES, return_labels=True, padding_side=side))
    logits = model(**encode(SENTENCES, padding_side=side)).logits

    everything = []
    for row, words in enumerate(SENTENCES):
        top = numpy_elmo.layers(words, options, numpy_elmo.make_weights(options))[-1]
        states = np.stack([top[:-1, :6], top[1:, 6:]], axis=1)
        scores = states @ model.softmax.weight.numpy().T + model.softmax.bias.numpy()
        np.testing.assert_allclose(logits[row, : len(words) + 1], scores, atol=1e-4)
        scores -= np.log(np.exp(scores).sum(-1, keepdims=True))
        ids = [0, *TOKENIZER(words, is_split_into_words=True, return_labels=True)["labels"], 1]
        expected = [(scores[t, 0, ids[t + 1]], scores[t, 1, ids[t]]) for t in range(len(ids) - 1)]
        np.testing.assert_allclose(output.log_probs[row, : len(expected)], expected, atol=1e-4)
        everything += expected
    assert output.loss.item() == pytest.approx(-np.mean(everything), abs=1e-5)


@pytest.mark.parametrize("num_sampled", [4, 100])
def test_the_language_model_trains_under_trainer(num_sampled, tmp_path):
    rows = [TOKENIZER(words, is_split_into_words=True, return_labels=True) for words in SENTENCES]
    train(random_model(ElmoForLanguageModeling, num_sampled=num_sampled), rows, tmp_path)

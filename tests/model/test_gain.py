"""BERT's usual rates train a new head, and the gain that brings that about changes no value."""

import copy
import random

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.testing import assert_close
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    DataCollatorWithPadding,
    Trainer,
    TrainingArguments,
    set_seed,
)

from elmo_hf import BUNDLED_MODEL

from support.models import MODELS, SENTENCES, encode, labelled_inputs, unlabelled_inputs

WITH_A_HEAD = [name for name in MODELS if name not in ("encoder", "language model")]
NAMES, PLACES = ["Ada", "Bob", "Carl", "Dora", "Eve"], ["Rome", "Paris", "Oslo", "Lima", "Cairo"]
VERBS = [["hated", "left", "feared"], ["loved", "liked", "enjoyed"]]
exactly = {"rtol": 0, "atol": 0}


def story(number):
    """Its words, their tags, and its class."""
    chance, mood = random.Random(number), number % 2
    opening = ["then"] * chance.randrange(3)
    words = [*opening, chance.choice(NAMES), chance.choice(VERBS[mood]), chance.choice(PLACES)]
    return words, [0] * len(opening) + [1, 0, 2], mood


def trained(model, rows, collator, rate, folder):
    settings = TrainingArguments(folder, learning_rate=rate, save_strategy="no", use_cpu=True)
    trainer = Trainer(model, settings, collator, rows[40:])
    trainer.train()
    return trainer.predict(rows[:40])


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(BUNDLED_MODEL)


def tagging_accuracy(tokenizer, rate, folder, **options):
    set_seed(0)
    model = AutoModelForTokenClassification.from_pretrained(BUNDLED_MODEL, num_labels=3, **options)
    rows = [
        {**tokenizer(words, is_split_into_words=True), "labels": tags}
        for words, tags, _ in map(story, range(160))
    ]
    result = trained(model, rows, DataCollatorForTokenClassification(tokenizer), rate, folder)
    return (result.predictions.argmax(-1) == result.label_ids)[result.label_ids >= 0].mean()


@pytest.mark.parametrize(
    ("head", "rate"), [(None, 2e-5), (None, 5e-5), (None, 1e-3), ("crf", 2e-5), ("linear", 5e-5)]
)
def test_a_plain_trainer_teaches_a_new_tagger(head, rate, tokenizer, tmp_path):
    assert tagging_accuracy(tokenizer, rate, tmp_path, head=head) > 0.95


def test_which_it_would_not_without_the_gain(tokenizer, tmp_path):
    assert tagging_accuracy(tokenizer, 2e-5, tmp_path, head_gain=1) < 0.8


@pytest.mark.parametrize("rate", [2e-5, 1e-3])
def test_a_plain_trainer_teaches_a_new_classifier(rate, tokenizer, tmp_path):
    set_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(BUNDLED_MODEL)
    rows = [
        {**tokenizer(" ".join(words)), "labels": mood} for words, _, mood in map(story, range(160))
    ]
    result = trained(model, rows, DataCollatorWithPadding(tokenizer), rate, tmp_path)
    assert (result.predictions.argmax(-1) == result.label_ids).mean() > 0.95
    assert (model.elmo.scalar_mix.shares() - 1 / 3).abs().max() > 1e-3


def test_a_plain_adamw_teaches_a_new_answerer(tokenizer):
    set_seed(0)
    model = AutoModelForQuestionAnswering.from_pretrained(BUNDLED_MODEL).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-5)

    def batch(step):
        passages = [" ".join([*story(8 * step + row)[0], "today"]) for row in range(8)]
        inputs = tokenizer(["Who"] * 8, passages, padding=True, return_tensors="pt")
        return inputs, inputs["attention_mask"].sum(1) - 4

    for inputs, place in map(batch, range(25)):
        model(**inputs, start_positions=place, end_positions=place).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    inputs, place = batch(25)
    output = model.eval()(**inputs)
    assert output.start_logits.argmax(1).equal(place)
    assert output.end_logits.argmax(1).equal(place)


def test_an_unfrozen_bilm_takes_the_plain_rate_and_the_head_its_multiple(model_folder):
    load = AutoModelForTokenClassification.from_pretrained
    model = load(model_folder, freeze_bilm=False)
    before = copy.deepcopy(model)
    model(**labelled_inputs("tagger")).loss.backward()
    torch.optim.Adam(model.parameters(), lr=2e-5).step()
    gain = model.config.head_gain
    for version in before, model:
        version.set_gain(1)
    for name, step in [
        ("elmo.bilm.word_encoder.projection", 2e-5),
        ("classifier.output", gain * 2e-5),
    ]:
        moved = model.get_submodule(name).bias - before.get_submodule(name).bias
        assert moved.abs().max().item() == pytest.approx(step, rel=0.02)


@pytest.mark.parametrize("name", WITH_A_HEAD)
def test_another_gain_changes_no_value_and_is_saved(name, tmp_path):
    model, inputs = MODELS[name](mix_l2=0.5), labelled_inputs(name)
    expected = dict(model(**inputs))
    for gain in 1, 256:
        model.set_gain(gain)
        assert_close(dict(model(**inputs)), expected, **exactly)
        model.save_pretrained(tmp_path / str(gain))
        loaded = type(model).from_pretrained(tmp_path / str(gain))
        assert loaded.config.head_gain == gain
        assert_close(loaded.state_dict(), model.state_dict(), **exactly)
        assert_close(dict(loaded(**inputs)), expected)


@pytest.mark.parametrize("name", WITH_A_HEAD)
def test_a_trained_model_can_be_loaded_at_other_gains(name, tmp_path):
    model, inputs = MODELS[name](), unlabelled_inputs(name)
    model.save_pretrained(tmp_path)
    loaded = type(model).from_pretrained(tmp_path, head_gain=4, mix_gain=2)
    assert (loaded.config.head_gain, loaded.elmo.scalar_mix.gain) == (4, 2)
    assert_close(dict(loaded(**inputs)), dict(model(**inputs)))


def test_the_mix_is_the_saved_one_under_any_head_and_config(model_folder, tmp_path):
    load, inputs = AutoModelForTokenClassification.from_pretrained, encode(SENTENCES)
    tagger = load(model_folder)
    tagger.save_pretrained(tmp_path)
    assert tagger.config.mix_gain > 1
    expected = AutoModel.from_pretrained(model_folder)(**inputs)[0]
    for model in (
        tagger,
        load(model_folder, config=tagger.config),
        load(tmp_path, config=AutoConfig.from_pretrained(model_folder)),
        AutoModel.from_pretrained(tmp_path),
        AutoModelForSequenceClassification.from_pretrained(tmp_path),
    ):
        assert_close(model.base_model(**inputs)[0], expected)


def test_a_state_dict_serves_a_model_of_other_gains(model_folder, tmp_path):
    model, inputs = AutoModelForTokenClassification.from_pretrained(model_folder), encode(SENTENCES)
    torch.save(model.state_dict(), tmp_path / "weights")
    config = AutoConfig.from_pretrained(model_folder, head_gain=2)
    other = AutoModelForTokenClassification.from_config(config).eval()
    other.load_state_dict(torch.load(tmp_path / "weights"))
    assert_close(other(**inputs).logits, model(**inputs).logits)

    encoder = AutoModel.from_pretrained(model_folder)
    model.elmo.load_state_dict(encoder.state_dict())
    assert_close(model.elmo(**inputs)[0], encoder(**inputs)[0])


def test_an_encoder_from_another_model_is_saved_with_its_gain(model_folder, tmp_path):
    load, inputs = AutoModelForTokenClassification.from_pretrained, encode(SENTENCES)
    model = load(model_folder)
    model.elmo = AutoModel.from_pretrained(model_folder)
    model.save_pretrained(tmp_path)
    assert_close(load(tmp_path)(**inputs).logits, model(**inputs).logits)


def test_an_encoders_file_and_a_taggers_serve_each_others_encoder(model_folder, tmp_path):
    tagger = AutoModelForTokenClassification.from_pretrained(model_folder)
    encoder, inputs = AutoModel.from_pretrained(model_folder), encode(SENTENCES)
    expected = encoder(**inputs)[0]
    tagger.elmo.load_state_dict(load_file(model_folder / "model.safetensors"))
    assert_close(tagger.elmo(**inputs)[0], expected)

    tagger.save_pretrained(tmp_path)
    saved = load_file(tmp_path / "model.safetensors")
    encoder.load_state_dict({k[5:]: x for k, x in saved.items() if k.startswith("elmo.")})
    assert_close(encoder(**inputs)[0], expected)


@pytest.mark.parametrize("gains", [(1, 32), (32, 1), (256, 4)])
@pytest.mark.parametrize("name", ["tagger", "classifier", "answerer", "resolver"])
def test_every_submodules_file_means_the_same_at_any_gain(name, gains, tmp_path):
    source, target, plain = (MODELS[name]() for _ in range(3))
    for model, gain in zip((source, target, plain), (*gains, 1), strict=True):
        model.set_gain(gain)
    for path, module in source.named_modules():
        if ".bilm." in path:
            continue
        save_file(module.state_dict(), tmp_path / "part")
        part = target.get_submodule(path)
        for parameter in part.parameters():
            parameter.data.zero_()
        part.load_state_dict(load_file(tmp_path / "part"))
        for key, true_weight in plain.get_submodule(path).named_parameters():
            assert part.state_dict()[key].equal(true_weight), (path, key)
    inputs = unlabelled_inputs(name)
    assert_close(dict(target(**inputs)), dict(source(**inputs)))


def losses(optimizer, rate, gain, tokenizer):
    set_seed(0)
    model = AutoModelForTokenClassification.from_pretrained(
        BUNDLED_MODEL, num_labels=3, head="linear"
    )
    model.set_gain(gain)
    rows = [
        {**tokenizer(words, is_split_into_words=True), "labels": tags}
        for words, tags, _ in map(story, range(8))
    ]
    batch = DataCollatorForTokenClassification(tokenizer)(rows)
    steps, found = optimizer(model.parameters(), lr=rate), []
    for _ in range(10):
        steps.zero_grad()
        loss = model(**batch).loss
        loss.backward()
        steps.step()
        found.append(loss.item())
    return found


def test_the_gain_suits_adam_and_sgd_needs_none(tokenizer):
    adam = losses(torch.optim.Adam, 5e-5, 32, tokenizer)
    assert adam == sorted(adam, reverse=True)
    assert adam[-1] < 0.7 * adam[0]
    plain_sgd = losses(torch.optim.SGD, 0.01, 1, tokenizer)
    assert plain_sgd == sorted(plain_sgd, reverse=True)
    gained_sgd = losses(torch.optim.SGD, 0.01, 32, tokenizer)
    assert not all(loss <= gained_sgd[0] for loss in gained_sgd)

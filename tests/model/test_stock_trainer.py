"""The stock Transformers way: heads by name, our optimiser, and Trainer's own options."""

from functools import partial

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close
from transformers import (
    AutoConfig,
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    DataCollatorWithPadding,
    Trainer,
    TrainingArguments,
    pipeline,
)

import elmo_hf
from elmo_hf import ElmoForSequenceClassification, ElmoForTokenClassification

from support.models import SENTENCES, TAGGER, TOKENIZER, encode, random_model, tiny_config

pytestmark = pytest.mark.filterwarnings("ignore:.*pin_memory")

STEADY = {"classifier_dropout": 0, "lm_dropout": 0, "mix_l2": 0.3, "freeze_bilm": False}
STEADY |= {"head_gain": 1, "task_lstm_size": 5}  # a step of SGD at a rate of 1 allows no gain
CRF = {**TAGGER, "word_feature_vocab_size": 0}
KINDS = {  # the class, its options, and a sentence's labels
    "bilstm": (ElmoForTokenClassification, {}, lambda words: [len(x) % 2 for x in words]),
    "linear": (
        ElmoForTokenClassification,
        {"head": "linear"},
        lambda words: [len(x) % 2 for x in words],
    ),
    "crf": (ElmoForTokenClassification, CRF, lambda words: [len(x) % 3 or -100 for x in words]),
    "language model": (elmo_hf.ElmoForLanguageModeling, {}, lambda x: [len(y) % 7 for y in x]),
    "classes": (ElmoForSequenceClassification, {}, lambda words: len(words) % 2),
    "several": (ElmoForSequenceClassification, {}, lambda words: [len(words) % 2 * 1.0, 1.0]),
    "number": (ElmoForSequenceClassification, {"num_labels": 1}, lambda words: len(words) / 9),
}


def trainer_for(kind, folder, model=None, compute_loss_func=None, **settings):
    cls, options, label = KINDS[kind]
    sentences = [*SENTENCES, ["Hi", "in"]]
    rows = [{**TOKENIZER(x, is_split_into_words=True), "labels": label(x)} for x in sentences]
    by_sentence = cls is ElmoForSequenceClassification
    collator = DataCollatorWithPadding if by_sentence else DataCollatorForTokenClassification
    usual = {"max_steps": 1, "optim": "sgd", "learning_rate": 1, "max_grad_norm": 0}
    arguments = TrainingArguments(folder, use_cpu=True, save_strategy="no", **usual | settings)
    model = model or random_model(cls, **STEADY | options)
    return Trainer(
        model, arguments, collator(TOKENIZER), rows, rows, compute_loss_func=compute_loss_func
    )


@pytest.mark.parametrize("kind", KINDS)
def test_gradient_accumulation_equals_the_larger_batch(kind, tmp_path):
    whole = trainer_for(kind, tmp_path, per_device_train_batch_size=5)
    parts = trainer_for(
        kind, tmp_path, per_device_train_batch_size=2, gradient_accumulation_steps=3
    )
    before = whole.model.elmo.bilm.word_encoder.projection.bias.clone()
    assert whole.train().training_loss == pytest.approx(parts.train().training_loss, rel=1e-5)
    assert_close(parts.model.state_dict(), whole.model.state_dict())
    assert not whole.model.elmo.bilm.word_encoder.projection.bias.allclose(before)


@pytest.mark.parametrize("kind", KINDS)
def test_trainer_evaluates_the_models_own_loss(kind, tmp_path):
    trainer = trainer_for(kind, tmp_path)
    expected = trainer.model(**trainer.data_collator(trainer.eval_dataset)).loss.item()
    assert trainer.evaluate()["eval_loss"] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("kind", ["bilstm", "linear", "crf", "classes"])
def test_label_smoothing_works(kind, tmp_path):
    losses = [
        trainer_for(kind, tmp_path, label_smoothing_factor=x).train().training_loss
        for x in (0.1, 0.5)
    ]
    assert losses[0] != pytest.approx(losses[1])


@pytest.mark.parametrize("method", ["train", "evaluate"])
def test_a_language_model_cannot_be_smoothed(method, tmp_path):
    with pytest.raises(RuntimeError, match="dimensions"):
        getattr(trainer_for("language model", tmp_path, label_smoothing_factor=0.1), method)()


@pytest.mark.parametrize("cls", [ElmoForTokenClassification, ElmoForSequenceClassification])
def test_a_default_heads_logits_take_a_loss_with_class_weights(cls, model_folder):
    """They are ordinary, with the labels or without: the model's loss is their cross-entropy."""
    model, inputs = cls.from_pretrained(model_folder), encode(SENTENCES[::2])
    labels = inputs["attention_mask"] if cls is ElmoForTokenClassification else torch.arange(2)
    labels = labels.masked_fill(inputs["attention_mask"] == 0, -100) if labels.ndim > 1 else labels
    output = model(**inputs, labels=labels)
    logits = output.logits.flatten(0, -2)
    assert_close(output.loss, F.cross_entropy(logits, labels.flatten()))
    assert_close(model(**inputs).logits, output.logits)

    F.cross_entropy(logits, labels.flatten(), weight=torch.tensor([1.0, 9.0])).backward()
    assert any("lstms" in name for name, _ in model.head.named_parameters())
    assert all(x.grad.any() for name, x in model.head.named_parameters() if "weight" in name)


@pytest.mark.parametrize(("kind", "key"), [("crf", "emissions"), ("language model", "logits")])
def test_a_loss_function_of_ones_own_still_works(kind, key, tmp_path):
    def own(output, labels, num_items_in_batch):
        return output[key].square().mean()

    assert trainer_for(kind, tmp_path, compute_loss_func=own).train().training_loss > 0


def test_a_subclass_need_not_take_the_number_of_items(tmp_path):
    class Own(ElmoForTokenClassification):
        def forward(self, input_ids, char_ids, attention_mask, labels):
            return super().forward(input_ids, char_ids, attention_mask, labels)

    assert trainer_for("linear", tmp_path, random_model(Own)).train().training_loss > 0


def test_the_crf_head_is_finetunes_without_the_word_table(model_folder, tmp_path):
    rows = [(["Ada", "left"], ["B-PER", "O"])]  # no word comes twice
    elmo_hf.finetune(rows, rows, tmp_path, model=model_folder, epochs=12)
    ours = elmo_hf.ElmoConfig.from_pretrained(tmp_path).to_dict()
    labels = {name: ours[name] for name in ("id2label", "label2id", "architectures")}
    stock = AutoModelForTokenClassification.from_pretrained(model_folder, head="crf", **labels)
    assert {**stock.config.to_dict(), "_name_or_path": ""} == {**ours, "_name_or_path": ""}


def test_a_head_gives_way_to_other_options_and_to_a_trained_one(model_folder, tagger_folder):
    load = AutoModelForTokenClassification.from_pretrained
    for config in (
        load(model_folder, head="crf", task_lstm_size=7).config,
        elmo_hf.ElmoForTokenClassification(tiny_config(head="crf", task_lstm_size=7)).config,
    ):
        assert (config.use_crf, config.task_lstm_layers, config.task_lstm_size) == (True, 2, 7)
    assert_close(load(tagger_folder, head="crf").state_dict(), load(tagger_folder).state_dict())
    assert load(model_folder).classifier.crf is None
    assert load(model_folder, head="linear").classifier.crf is None


@pytest.mark.parametrize(
    ("auto", "head", "message"),
    [
        (AutoModelForTokenClassification, "lstm", "head must be .*'crf'.*, not 'lstm'"),
        (AutoModelForTokenClassification, "attention", "for tagging is .*, not 'attention'"),
        (AutoModelForSequenceClassification, "crf", "for classification is .*, not 'crf'"),
        (
            AutoModelForQuestionAnswering,
            "linear",
            "for answering is 'bidaf' or 'matching', not 'linear'",
        ),
    ],
)
def test_an_unknown_head_or_another_tasks_is_refused(
    auto, head, message, model_folder, tagger_folder
):
    for folder in model_folder, tagger_folder:
        with pytest.raises(ValueError, match=message):
            auto.from_pretrained(folder, head=head)
        config = AutoConfig.from_pretrained(folder)
        if config.head == head:  # its own, which a model for another task leaves behind
            continue
        config.head = head
        with pytest.raises(ValueError, match=f"not '{head}'"):
            auto.from_pretrained(folder, config=config)


def test_another_tasks_folder_gets_the_default_head(model_folder, tagger_folder):
    load = partial(AutoModelForSequenceClassification.from_pretrained, num_labels=3)
    shapes = [
        {name: x.shape for name, x in load(folder).state_dict().items()}
        for folder in (model_folder, tagger_folder)
    ]
    assert shapes[0] == shapes[1]


@pytest.mark.parametrize("kind", KINDS)
def test_our_optimiser_trains_every_class(kind, tmp_path):
    trainer = trainer_for(kind, tmp_path, max_steps=20)
    trainer.optimizer = elmo_hf.create_optimizer(trainer.model)
    held = [x for group in trainer.optimizer.param_groups for x in group["params"]]
    assert {*held} == {x for x in trainer.model.parameters() if x.requires_grad}
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < 0.98 * before


def test_single_texts_and_pairs_share_a_batch(model_folder):
    model = AutoModelForSequenceClassification.from_pretrained(model_folder, task_lstm_layers=1)
    tokenizer = AutoTokenizer.from_pretrained(model_folder)
    classify = pipeline("text-classification", model, tokenizer=tokenizer)
    texts = ["Let's play", {"text": "Hi", "text_pair": "a play in Rome"}, {"text": "ball"}]
    alone = pytest.approx([classify([text])[0]["score"] for text in texts], abs=1e-5)
    assert [row["score"] for row in classify(texts, batch_size=3)] == alone
    rows = [tokenizer("Let's play"), tokenizer("Hi", "a play in Rome"), tokenizer("ball")]
    assert rows[0]["token_type_ids"] == [0, 0, 0]
    logits = model(**DataCollatorWithPadding(tokenizer)(rows)).logits
    assert logits.softmax(1).amax(1).tolist() == alone

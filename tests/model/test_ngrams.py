"""The hashed n-grams are those of the text's own characters, and old classifiers do without."""

from itertools import pairwise

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForSequenceClassification, Trainer, TrainingArguments

import elmo_hf
from elmo_hf.model.ngrams import CHARACTER_ORDERS, find_ngrams

from support.models import SENTENCES, TOKENIZER, encode

WORDS = st.lists(st.text("aAbéÉяЯ寿😀\0", min_size=1, max_size=6), max_size=4)


def hashed(words):
    inputs = encode([words, ["padding"] * 5], padding_side="left")
    found = find_ngrams(inputs["char_ids"], inputs["attention_mask"].bool(), batch=2, buckets=2**31)
    return [set(found.buckets[found.groups == kind].tolist()) for kind in (0, 1)]


def spelled(words):
    words = [word.lower() for word in words]
    marked = [f"<{word}>" for word in words]
    runs = {x[i : i + n] for x in marked for n in CHARACTER_ORDERS for i in range(len(x) - n + 1)}
    return [{*words, *pairwise(words)}, runs]


@given(WORDS, WORDS)
def test_two_texts_share_a_hash_for_each_ngram_that_they_share(first, second):
    def counts(features):
        return [
            (len(x), len(x & y)) for x, y in zip(features(first), features(second), strict=True)
        ]

    assert counts(hashed) == counts(spelled)


def test_many_labels_get_fewer_buckets(model_folder):
    model = AutoModelForSequenceClassification.from_pretrained(model_folder, num_labels=1000)
    assert model.bag.ngram_weights.shape[1] == 1000
    assert model.bag.ngram_weights.numel() <= 2**23


def test_an_adapter_that_was_saved_without_a_bag_gives_what_it_did(model_folder, tmp_path):
    load = AutoModelForSequenceClassification.from_pretrained
    lora = LoraConfig(task_type="SEQ_CLS", target_modules="all-linear", init_lora_weights=False)
    old = get_peft_model(load(model_folder, head="attention"), lora).eval()
    old.save_pretrained(tmp_path)
    new, inputs = PeftModel.from_pretrained(load(model_folder), tmp_path).eval(), encode(SENTENCES)
    torch.testing.assert_close(new(**inputs).logits, old(**inputs).logits)


@pytest.mark.parametrize("has_our_optimizer", [False, True])
def test_a_script_trains_the_bag_and_resumes_a_run_without_one(
    has_our_optimizer, model_folder, tmp_path
):
    def train(folder, checkpoint=None, **options):
        model = AutoModelForSequenceClassification.from_pretrained(model_folder, **options)
        Trainer(
            model,
            TrainingArguments(folder, max_steps=2, save_steps=1, use_cpu=True),
            train_dataset=[{**TOKENIZER(x), "label": n} for n, x in enumerate(["a b", "c d"])],
            processing_class=TOKENIZER,
            optimizers=(elmo_hf.create_optimizer(model) if has_our_optimizer else None, None),
        ).train(checkpoint)
        return model

    assert train(tmp_path / "new").bag.ngram_weights.any()
    old = train(tmp_path / "old", head="attention")
    resumed = train(tmp_path / "resumed", str(tmp_path / "old/checkpoint-1"))
    torch.testing.assert_close(resumed.state_dict(), old.state_dict())
    assert resumed.config.head == "attention"

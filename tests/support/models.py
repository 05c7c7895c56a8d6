"""Small models and sentences that the tests share."""

import platform
import threading
from contextlib import contextmanager
from functools import partial
from http.server import ThreadingHTTPServer

import pytest
import torch
from transformers import BertConfig, BertTokenizer

from elmo_hf import (
    ElmoConfig,
    ElmoForCoreference,
    ElmoForLanguageModeling,
    ElmoForQuestionAnswering,
    ElmoForSequenceClassification,
    ElmoForTokenClassification,
    ElmoModel,
    ElmoTokenizer,
)
from elmo_hf.engines.cpu.native import best_build
from elmo_hf.model.gain import gains_of

SENTENCES = [
    ["Let", "'s", "play", "ball"],
    [],
    ["Zoë", "in", "São Paulo", "", "😀", "é" * 40, "in", "x" * 47, "寿司"],
    ["play"],
]
VOCABULARY = ["<S>", "</S>", "<UNK>", "play", "in", "Let", "'s"]
TOKENIZER = ElmoTokenizer(vocabulary=VOCABULARY)
LABELS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
TAGGER = {
    "id2label": dict(enumerate(LABELS)),
    "word_feature_vocab_size": 4,
    "word_feature_size": 3,
    "char_feature_filters": [[2, 3], [5, 2]],
    "task_lstm_layers": 2,
    "task_lstm_size": 5,
    "use_crf": True,
}
TAGGER_TOKENIZER = ElmoTokenizer(feature_words=["play", "let"])

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
needs_x86 = pytest.mark.skipif(not IS_X86, reason="this CPU has no int8 kernel")
needs_c_kernels = pytest.mark.skipif(
    not best_build(), reason="the C kernels are not built, or this CPU cannot run them"
)


def tiny_config(**options):
    sizes = {"char_embedding_size": 3, "cell_size": 12, "projection_size": 6}
    shape = {"filters": [[1, 4], [3, 6]], "num_highway_layers": 1, "vocab_size": len(VOCABULARY)}
    return ElmoConfig(**{**sizes, **shape, **options})


def random_model(cls, **options):
    """Every parameter is random, so none can be lost or swapped unnoticed."""
    torch.manual_seed(0)
    model = cls(tiny_config(**options)).eval()
    gains = gains_of(model)
    for parameter in model.parameters():
        std = 1.3 * parameter[0].numel() ** -0.5 if parameter.ndim > 1 else 0.4
        torch.nn.init.normal_(parameter, std=std / gains.get(parameter, 1))
    return model


def random_tagger(**options):
    """Its labels follow the words more than its biases, so it finds entities of every kind."""
    model = random_model(ElmoForTokenClassification, **{**TAGGER, **options})
    for name, parameter in model.named_parameters():
        if not name.startswith(("elmo", "classifier.crf")):
            parameter.data *= 0 if "bias" in name else 3
    return model


def tiny_bert(folder, auto_class, **options):
    """A teacher that reads 8 pieces at most, and whose outputs differ much from text to text."""
    words = ["ada", "grace", "emmy", "lise", "loved", "hated", "rome", "oslo", "lima", "."]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    shape = {"num_hidden_layers": 1, "max_position_embeddings": 8, "initializer_range": 0.5}
    torch.manual_seed(0)
    model = auto_class.from_config(BertConfig(vocab_size=len(pieces), **sizes, **shape, **options))
    return save(model, folder, BertTokenizer({x: index for index, x in enumerate(pieces)}))


def encode(sentences, tokenizer=TOKENIZER, **options):
    return tokenizer(
        sentences, is_split_into_words=True, padding=True, return_tensors="pt", **options
    )


def save(model, folder, tokenizer=TOKENIZER):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@contextmanager
def serving(handler):
    """The address of a server on loopback."""
    handler.log_message = lambda *_: None
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


SMALL = {"task_lstm_size": 4, "char_feature_filters": [[2, 3]]}
MODELS = {  # every class, and every kind of head. Each takes further options
    "encoder": partial(random_model, ElmoModel, mix_layer_norm=True),
    "language model": partial(random_model, ElmoForLanguageModeling, num_sampled=4),
    "tagger": partial(random_tagger, freeze_bilm=False, type_vocab_size=2),
    "default tagger": partial(random_model, ElmoForTokenClassification, **SMALL),
    "linear tagger": partial(random_model, ElmoForTokenClassification, head="linear"),
    "classifier": partial(random_model, ElmoForSequenceClassification, task_lstm_size=4),
    "answerer": partial(random_model, ElmoForQuestionAnswering, **SMALL),
    "resolver": partial(random_model, ElmoForCoreference, **SMALL),
    "matching answerer": partial(
        random_model, ElmoForQuestionAnswering, head="matching", task_lstm_size=4
    ),
    "pruning resolver": partial(random_model, ElmoForCoreference, head="pruning", **SMALL),
}
TARGETS = {"labels", "start_positions", "end_positions"}


def labelled_inputs(name):
    """For one of `MODELS`."""
    if name == "classifier":
        inputs = encode(SENTENCES, text_pair=SENTENCES[::-1])
        inputs["labels"] = torch.tensor([0, 1, 1, 0])
    elif "answerer" in name:
        inputs = encode(SENTENCES, text_pair=SENTENCES[2:] + SENTENCES[:2])
        inputs["start_positions"] = torch.tensor([5, 0, 9, 0])
        inputs["end_positions"] = torch.tensor([7, 0, 9, 0])
    elif "resolver" in name:
        inputs = encode(SENTENCES)
        inputs["labels"] = torch.tensor([[word, word, word % 2] for word in range(14)])
    elif "tagger" in name:
        inputs = encode(SENTENCES, TAGGER_TOKENIZER)
        inputs["labels"] = torch.zeros_like(inputs["input_ids"])
        inputs["token_type_ids"][0, 2] = 1  # the mark that one of them needs
    else:
        inputs = encode(SENTENCES, return_labels=name == "language model")
    return inputs


def unlabelled_inputs(name):
    return {key: x for key, x in labelled_inputs(name).items() if key not in TARGETS}


def trainable(model):
    return {name for name, parameter in model.named_parameters() if parameter.requires_grad}

"""Small models and sentences that the tests share."""

import torch

from elmo_hf import ElmoConfig, ElmoTokenizer

SENTENCES = [
    ["Let", "'s", "play", "ball"],
    [],
    ["Zoë", "in", "São Paulo", "", "😀", "é" * 40, "in", "x" * 47, "寿司"],
    ["play"],
]
VOCABULARY = ["<S>", "</S>", "<UNK>", "play", "in", "Let", "'s"]
TOKENIZER = ElmoTokenizer(vocabulary=VOCABULARY)


def tiny_config(**options):
    sizes = {"char_embedding_size": 3, "cell_size": 12, "projection_size": 6}
    shape = {"filters": [[1, 4], [3, 6]], "num_highway_layers": 1, "vocab_size": len(VOCABULARY)}
    return ElmoConfig(**{**sizes, **shape, **options})


def random_model(cls, **options):
    """Every parameter is random, so none can be lost or swapped unnoticed."""
    torch.manual_seed(0)
    model = cls(tiny_config(**options)).eval()
    for parameter in model.parameters():
        fan_in = parameter[0].numel()
        torch.nn.init.normal_(parameter, std=1.3 * fan_in**-0.5 if parameter.ndim > 1 else 0.4)
    return model


def encode(sentences, tokenizer=TOKENIZER, **options):
    return tokenizer(
        sentences, is_split_into_words=True, padding=True, return_tensors="pt", **options
    )


def save(model, folder):
    model.save_pretrained(folder)
    TOKENIZER.save_pretrained(folder)
    return folder

"""A head's memory and work grow in step with the length."""

import pytest
import torch
from torch.overrides import TorchFunctionMode

from elmo_hf.model import pooling

from support.models import MODELS, TAGGER_TOKENIZER, encode


class Sizes(TorchFunctionMode):
    """Of every tensor that is made."""

    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor) and result._base is None:
            self.found.append(result.numel())
        return result


def sizes(name, length, second):
    words = [f"w{n % 50}" for n in range(length)]
    pair = {None: None, "long": [words, ["b"]], "question": [words, ["b"]]}[second]
    first = ["who"] if second == "question" else words
    inputs = encode([first, ["a"]], TAGGER_TOKENIZER, text_pair=pair)
    if name == "tagger":
        inputs["token_type_ids"][0, 0] = 1
    model, rows = MODELS[name](), 2 if second is None else 4
    layers = torch.randn(rows, length + 2, 3, model.config.hidden_size)  # the head's work alone
    with Sizes() as made:
        model(**inputs, bilm_layers=layers)
    return made.found


@pytest.mark.parametrize(
    ("name", "second"),
    [
        ("tagger", None),
        ("default tagger", None),
        ("classifier", None),
        ("classifier", "long"),
        ("answerer", "question"),
        ("matching answerer", "question"),
        ("resolver", None),
    ],
)
def test_four_times_the_words_take_about_four_times_the_memory(name, second):
    short, long = sizes(name, 1024, second), sizes(name, 4096, second)
    assert max(long) < 4.2 * max(short)
    assert sum(long) < 4.4 * sum(short)


def test_a_pair_that_is_read_in_parts_gives_the_same_in_any_batch_and_when_traced(monkeypatch):
    monkeypatch.setattr(pooling, "PART_WORDS", 4)
    firsts, seconds = (
        [[*"abcdefghijk"], [*"abc"], [], [*"vwxyz"]],
        [[*"zyxwvutsr"], [*"ba"], ["a"], []],
    )
    model, inputs = MODELS["classifier"](), encode(firsts, text_pair=seconds)
    together = model(**inputs).logits
    for row, (first, second) in enumerate(zip(firsts, seconds, strict=True)):
        torch.testing.assert_close(
            model(**encode([first], text_pair=[second])).logits[0], together[row]
        )
    monkeypatch.setattr(pooling, "is_traced", lambda _: True)
    torch.testing.assert_close(model(**inputs).logits, together)

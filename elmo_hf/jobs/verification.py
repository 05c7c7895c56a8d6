"""`verify` compares a published model with the outputs that its users have recorded."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from elmo_hf.model.modeling_elmo import ElmoModel
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.published import download, release_named
from elmo_hf.runtime.batching import encode
from elmo_hf.runtime.loading import load_model

if TYPE_CHECKING:
    from elmo_hf.conversion.catalogue import RecordedOutput

SAME = 1e-4  # two vectors that differ by less count as equal


@dataclass(frozen=True)
class Comparison:
    """A comparison sets the numbers that a `source` has `recorded` beside those `found` here."""

    what: str
    source: str
    recorded: list[float]
    found: list[float]
    tolerance: float

    @property
    def agrees(self) -> bool:
        """The numbers agree if none differs by more than the `tolerance`."""
        is_complete = len(self.found) == len(self.recorded)
        return is_complete and np.allclose(self.found, self.recorded, rtol=0, atol=self.tolerance)


@dataclass(frozen=True)
class Verification:
    """A verification holds what `verify` found, and prints as a report.

    Attributes:
        folder: The converted model that was run.
        embeds: Whether its vectors are finite, and depend on the context in all but layer 0.
        comparisons: A `Comparison` for each recorded output. It is empty if none is on record.
    """

    name: str
    folder: Path
    embeds: bool
    comparisons: list[Comparison]

    @property
    def passed(self) -> bool:
        """A model has passed if it embeds and nothing disagrees, even if nothing is on record."""
        return self.embeds and all(comparison.agrees for comparison in self.comparisons)

    def __str__(self) -> str:
        vectors = "are finite and depend" if self.embeds else "are NOT finite, or do NOT depend"
        lines = [f"{self.name}, in {self.folder}", f"Its vectors {vectors} on the context."]
        for x in self.comparisons:
            lines += [
                f"{'Agrees' if x.agrees else 'DIFFERS'}: {x.what}",
                f"  recorded {_numbers(x.recorded)} ({x.source})",
                f"  found    {_numbers(x.found)} (tolerance {x.tolerance:g})",
            ]
        if not self.comparisons:
            lines.append("Nothing is on record for this model, so no output was compared.")
        return "\n".join(lines)


def verify(name: str) -> Verification:
    """Download and convert a published model, and compare it with its users' recorded outputs.

    Args:
        name: A name from `elmo-hf list`. The model is found as `download` finds it.

    >>> verify("original").passed  # doctest: +SKIP
    """
    release, folder = release_named(name), download(name)
    model, tokenizer = load_model(ElmoModel, folder)
    comparisons = [_compare(model, tokenizer, output) for output in release.recorded]
    return Verification(name, folder, _embeds(model, tokenizer), comparisons)


def _embeds(model: ElmoModel, tokenizer: ElmoTokenizer) -> bool:
    [first], [second] = (_run(model, tokenizer, [text]) for text in ("A L K", "M L G"))
    difference = np.abs(first[:, 1] - second[:, 1]).max(1)  # of "L", in each layer
    return bool(np.isfinite([first, second]).all() and difference[0] < SAME < difference[1:].min())


def _compare(model: ElmoModel, tokenizer: ElmoTokenizer, output: "RecordedOutput") -> Comparison:
    calls = _run(model, tokenizer, output.calls)
    if output.layer == "average":
        calls = [layers.mean(0, keepdims=True) for layers in calls]
    elif output.layer != "each":
        calls = [layers[[int(output.layer)]] for layers in calls]
    last = calls[-1]  # (layers, words, width)

    layer = {"average": "the layers' average", "each": "each layer"}.get(str(output.layer))
    layer = layer or f"layer {output.layer}"
    word, text = output.calls[-1].split()[output.word], output.calls[-1]
    if output.measure == "sum":
        what, found = f"the sum of {layer} for {text!r}", last.sum((1, 2))
    elif output.measure == "start":
        what = f"how {word!r} begins in {layer} for {text!r}"
        found = last[:, output.word, : len(output.values) // len(last)].flatten()
    else:
        other = output.calls[0].split()[output.word]
        what = f"the cosine distance from {other!r} to {word!r} in {layer} for {text!r}"
        a, b = calls[0][:, output.word], last[:, output.word]
        found = 1 - (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    if len(calls) > 1:
        what += f", with the state carried from {output.calls[-2]!r}"
    return Comparison(what, output.source, output.values, found.tolist(), output.tolerance)


@torch.no_grad()
def _run(model: ElmoModel, tokenizer: ElmoTokenizer, texts: list[str]) -> list[np.ndarray]:
    """Embed texts in turn, each from the state that the last one left, as the originals do."""
    results, state = [], None
    for text in texts:
        inputs = encode(tokenizer, [text.split()])
        output = model(**inputs, state=state, output_state=True, output_hidden_states=True)
        results.append(torch.cat(output.hidden_states).double().numpy())  # (layers, words, width)
        state = output.state
    return results


def _numbers(values: list[float]) -> str:
    return ", ".join(f"{value:.6f}" for value in values)

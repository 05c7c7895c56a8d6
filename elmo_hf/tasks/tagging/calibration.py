"""Temperature scaling (Guo et al. 2017) changes a tagger's scores, and not its labels."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from elmo_hf.model.characters import numbered
from elmo_hf.model.tagging_head import TaggingHead
from elmo_hf.runtime.batching import map_batches
from elmo_hf.tasks.runner import Runner
from elmo_hf.tasks.spans import find_spans

from .confidence import at_temperature, continuations, probability
from .decoding import Decoded, decode_sentences

TEMPERATURES = np.arange(0.75, 4.1, 0.25).tolist()
MAX_WORDS = 50_000  # of the development set, whose lattices are made anew for each temperature


def best_temperature(runner: Runner, sentences: list[tuple[list[str], list[str]]]) -> float:
    """Find the temperature with the least squared error, going upwards until the error grows."""
    count = np.searchsorted(np.cumsum([len(words) for words, _ in sentences]), MAX_WORDS) + 1
    words, truths = zip(*sentences[:count], strict=True)
    decoded, names = list(decode_sentences(runner, words)), runner.model.config.label_names
    best, least = 1.0, np.inf
    for temperature in TEMPERATURES:
        error = _squared_error(decoded, truths, names, temperature)
        if not error < least:
            break
        best, least = temperature, error
    return best


@torch.no_grad()
def apply_temperature(head: TaggingHead, temperature: float) -> None:
    parameters = list(head.output.parameters())
    if head.crf is not None:
        parameters.append(head.crf.transitions)
    for parameter in parameters:
        parameter.div_(temperature)


def _squared_error(
    decoded: list[Decoded], truths: Sequence[list[str]], names: list[str], temperature: float
) -> float:
    """Average the squared difference between each entity's score and whether it is right."""
    ids, joined, errors = numbered(names), continuations(names), []
    scale = partial(at_temperature, temperature=temperature)
    scaled = map_batches(scale, (x.lattice for x in decoded), size=lambda x: len(x.emissions))
    for truth, (labels, _), lattice in zip(truths, decoded, scaled, strict=True):
        gold = set(find_spans(truth))
        for span in find_spans(labels):
            path = [ids[label] for label in labels[span.start : span.end]]
            errors.append(probability(lattice, span, path, joined) - float(span in gold))
    return float(np.mean(np.square(errors))) if errors else np.inf

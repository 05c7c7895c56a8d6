"""Compute the vectors of a window, which is some thousands of words that are batched together."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import torch

from elmo_hf.engines.window import read_window
from elmo_hf.model.modeling_elmo import ElmoModel
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.batching import batches, encode
from elmo_hf.runtime.devices import explaining_gpu_failures

from .layers import gives_its_own_vector, pool_words, reduce_layers

Sentences = list[list[str]]


def embed_window(
    model: ElmoModel, tokenizer: ElmoTokenizer, window: Sentences, layers: str, pooling: str | None
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each sentence's index and vectors as they become ready, which is not in order."""
    indices = list(batches([len(words) for words in window]))
    sentences = [[window[index] for index in batch] for batch in indices]
    results: Iterator[np.ndarray]
    if gives_its_own_vector(model.config, layers, pooling):
        results = chain.from_iterable(_call_pooler(model, tokenizer, batch) for batch in sentences)
    else:
        results = (
            pool_words(x, pooling) for x in _run_batches(model, tokenizer, sentences, layers)
        )
    yield from zip(chain.from_iterable(indices), results, strict=True)


@explaining_gpu_failures()
@torch.inference_mode()
def _call_pooler(model: ElmoModel, tokenizer: ElmoTokenizer, batch: Sentences) -> np.ndarray:
    output = model(**encode(tokenizer, batch).to(model.device), return_dict=True)
    return output.pooler_output.float().cpu().numpy()


def _run_batches(
    model: ElmoModel, tokenizer: ElmoTokenizer, sentences: list[Sentences], layers: str
) -> Iterator[np.ndarray]:
    # The mix's layer norm takes its statistics over the boundaries too, which an engine drops.
    needs_boundaries = layers == "mix" and model.config.mix_layer_norm
    if not needs_boundaries:
        wanted = slice(-1 if layers == "top" else 0, None)
        if stacks := read_window(model, tokenizer, sentences, wanted):
            return (reduce_layers(model, layers, stack) for stack in stacks)
    return chain.from_iterable(_call_model(model, tokenizer, batch, layers) for batch in sentences)


@explaining_gpu_failures()
@torch.inference_mode()
def _call_model(
    model: ElmoModel, tokenizer: ElmoTokenizer, batch: Sentences, layers: str
) -> list[np.ndarray]:
    inputs = encode(tokenizer, batch).to(model.device)
    output = model(**inputs, output_hidden_states=layers != "mix", return_dict=True)
    if layers == "mix":  # the model has mixed them into one layer
        states, reduction = [output.last_hidden_state], "top"
    else:
        states, reduction = output.hidden_states, layers
    padded = torch.stack(states, dim=1).float().cpu().numpy()  # (batch, layers, words, width)
    stacks = (stack[:, : len(words)] for stack, words in zip(padded, batch, strict=True))
    return [reduce_layers(model, reduction, stack).copy() for stack in stacks]

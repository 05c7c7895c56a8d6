"""Measure how far int8 moves the bundled model's vectors: int8_cosines.py CONLL [CONLL ...]"""

import sys
from collections.abc import Iterable
from pathlib import Path

import torch

import elmo_hf
from elmo_hf import read_labelled
from elmo_hf.jobs.embedding.embedder import Embedding

ALONE = 300  # sentences
TARGET = 0.995


def report(what: str, ours: Iterable[Embedding], others: Iterable[Embedding]) -> None:
    pairs = zip(ours, others, strict=True)
    tensors = ((torch.tensor(x.vectors), torch.tensor(y.vectors)) for x, y in pairs)
    cosines = torch.cat([torch.cosine_similarity(*pair, dim=2) for pair in tensors], dim=1)
    figures = f"least {cosines.min():.5f}, mean {cosines.mean():.5f}"
    below = f"{(cosines.amin(0) < TARGET).sum()} of {cosines.shape[1]:,} words below {TARGET}"
    print(f"{what}: {figures}, {below}", flush=True)


exact, rounded = elmo_hf.load(), elmo_hf.load(precision="int8")
for path in sys.argv[1:]:
    sentences = read_labelled(Path(path)).words
    report(f"{path}: int8 to fp32", rounded.stream(sentences), exact.stream(sentences))
alone = (rounded.embed([words])[0] for words in sentences[:ALONE])
report("in bulk to a sentence at a time", rounded.embed(sentences[:ALONE]), alone)

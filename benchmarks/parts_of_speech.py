"""Measure what each layer knows of parts of speech, by nearest neighbours and a linear probe."""

import argparse
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

import elmo_hf
from elmo_hf.io.text import read_lines

TIE = 1e-5  # cosines this close are equal: in layer 0, all uses of a word are
PROBE_EPOCHS, PROBE_BATCH = 10, 512


@dataclass
class Tokens:
    words: list[str]
    tags: list[str]
    vectors: Tensor  # (layers, tokens, width)


def read(path: str, embedder: elmo_hf.Embedder) -> Tokens:
    """Read and embed the syntactic words of a CoNLL-U file, with their universal tags."""
    sentences = [
        [row for row in (line.split("\t") for line in block) if row[0].isdigit()]
        for filled, block in groupby(read_lines(path), bool)
        if filled
    ]
    embeddings = embedder.embed([row[1] for row in rows] for rows in sentences)
    vectors = torch.from_numpy(np.concatenate([e.vectors for e in embeddings], axis=1))
    rows = [row for rows in sentences for row in rows]
    return Tokens([row[1] for row in rows], [row[3] for row in rows], vectors)


def nearest_neighbours(train: Tokens, test: Tokens, layer: int) -> list[bool]:
    """For each word that training has as noun and verb, tell if its nearest use has its tag."""
    uses = defaultdict(list)
    for i, (word, tag) in enumerate(zip(train.words, train.tags, strict=True)):
        if tag in ("NOUN", "VERB"):
            uses[word].append(i)
    right = []
    for word, tag, vector in zip(test.words, test.tags, test.vectors[layer], strict=True):
        if tag in ("NOUN", "VERB") and len({train.tags[i] for i in uses[word]}) == 2:
            cosines = torch.cosine_similarity(train.vectors[layer, uses[word]], vector[None])
            nearest = np.array(uses[word])[(cosines >= cosines.max() - TIE).numpy()]
            right.append(Counter(train.tags[i] for i in nearest).most_common(1)[0][0] == tag)
    return right


def probe(train: Tokens, test: Tokens, layer: int) -> float:
    """Return the test accuracy of a softmax classifier on one frozen, standardised layer."""
    torch.manual_seed(0)
    names = sorted(set(train.tags))
    labels = torch.tensor([names.index(tag) for tag in train.tags])
    deviation, mean = torch.std_mean(train.vectors[layer], dim=0)
    features = (train.vectors[layer] - mean) / deviation
    classifier = torch.nn.Linear(features.shape[1], len(names))
    optimizer = torch.optim.Adam(classifier.parameters())
    for epoch in range(PROBE_EPOCHS):
        optimizer.param_groups[0]["lr"] = 0.02 * (1 - epoch / PROBE_EPOCHS) ** 2
        for rows in torch.randperm(len(labels)).split(PROBE_BATCH):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(classifier(features[rows]), labels[rows]).backward()
            optimizer.step()
    predicted = classifier((test.vectors[layer] - mean) / deviation).argmax(1)
    return float(np.mean([names[i] == tag for i, tag in zip(predicted, test.tags, strict=True)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", help="CoNLL-U")
    parser.add_argument("test", help="CoNLL-U")
    parser.add_argument("--model", default=elmo_hf.BUNDLED_MODEL)
    arguments = parser.parse_args()
    embedder = elmo_hf.load(arguments.model)
    train, test = read(arguments.train, embedder), read(arguments.test, embedder)
    for layer in range(len(train.vectors)):
        right = nearest_neighbours(train, test, layer)
        print(
            f"layer {layer}: noun or verb by nearest neighbour {np.mean(right):.1%} "
            f"of {len(right):,}; linear probe {probe(train, test, layer):.1%} of {len(test.tags):,}"
        )


if __name__ == "__main__":
    main()

"""Keep a word's uses on disk while the corpora are read, so that memory does not grow."""

import json
import random
import shutil
from collections.abc import Iterable, Iterator
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import numpy as np

from elmo_hf.io.text import to_json

from .groups import Senses, unit
from .occurrences import Occurrence

SAMPLE = 2000  # uses, from which the senses are found and drawn
AT_ONCE = 1000  # uses that are read back together

Json = dict[str, Any]


class UseStore:
    """The uses go into three files. Memory holds only each corpus's sums, and a sample."""

    def __init__(self, folder: Path, shape: tuple[int, ...]) -> None:
        self.excerpts_file = folder / ".excerpts"
        self.vectors_file = folder / ".vectors"
        self.contexts_file = folder / ".contexts"
        self.shape = shape  # of one use's vector
        self.random = random.Random(0)
        self.sample: list[np.ndarray] = []  # of the contexts
        # These have an entry for each corpus.
        self.names: list[str] = []
        self.counts: list[int] = []
        self.sums: list[np.ndarray] = []  # (2, size): of the vectors, and of them at unit length

    def add_corpus(self, name: str, uses: Iterable[Occurrence]) -> None:
        self.names.append(name)
        self.counts.append(0)
        self.sums.append(np.zeros((2, np.prod(self.shape))))
        with (
            self.excerpts_file.open("a", encoding="utf-8") as excerpts,
            self.vectors_file.open("ab") as vectors,
            self.contexts_file.open("ab") as contexts,
        ):
            for excerpt, vector, context in uses:
                print(to_json({"file": name, **excerpt}), file=excerpts)
                vectors.write(vector.tobytes())
                contexts.write(context.tobytes())
                self.counts[-1] += 1
                self.sums[-1] += vector.ravel(), unit(vector.ravel())
                self._offer_to_sample(context)

    def save_vectors(self, path: Path) -> None:
        header = {"descr": "<f4", "fortran_order": False, "shape": (sum(self.counts), *self.shape)}
        with path.open("wb") as file, self.vectors_file.open("rb") as data:
            np.lib.format.write_array_header_1_0(file, header)
            shutil.copyfileobj(data, file)

    def with_senses(self, senses: Senses) -> Iterator[tuple[int, Json, float]]:
        """Yield each use's corpus, its excerpt with its sense, and how typical of that it is."""
        corpora = (index for index, count in enumerate(self.counts) for _ in range(count))
        with (
            self.excerpts_file.open(encoding="utf-8") as excerpts,
            self.contexts_file.open("rb") as contexts,
        ):
            while lines := list(islice(excerpts, AT_ONCE)):
                block = np.fromfile(contexts, np.float32, len(lines) * len(senses.mean))
                numbers, cosines = senses.assign(block.reshape(len(lines), -1))
                for line, sense, cosine in zip(lines, numbers, cosines, strict=True):
                    yield next(corpora), {**json.loads(line), "sense": int(sense)}, float(cosine)

    def changes(self) -> Iterator[Json]:
        """Yield the two measures of change for every two corpora that have the word."""
        for a, b in combinations([index for index, count in enumerate(self.counts) if count], 2):
            mean_a, unit_mean_a = self.sums[a] / self.counts[a]
            mean_b, unit_mean_b = self.sums[b] / self.counts[b]
            yield {
                "files": [self.names[a], self.names[b]],
                "distance_of_means": max(0.0, 1 - float(unit(mean_a) @ unit(mean_b))),
                # The mean cosine over all pairs is the product of the two means of unit vectors.
                "mean_distance_of_pairs": max(0.0, 1 - float(unit_mean_a @ unit_mean_b)),
            }

    def _offer_to_sample(self, context: np.ndarray) -> None:
        """Use reservoir sampling, so that every use so far is equally likely to be kept."""
        if len(self.sample) < SAMPLE:
            self.sample.append(context)
        elif (slot := self.random.randrange(sum(self.counts))) < SAMPLE:
            self.sample[slot] = context

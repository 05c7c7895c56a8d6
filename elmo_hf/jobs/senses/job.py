"""A word's uses in corpora, to a folder. They wait on disk, so that memory does not grow."""

import json
import random
import shutil
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import numpy as np

from elmo_hf.io.atomic import require_vacant, staged
from elmo_hf.io.text import source_name, to_json
from elmo_hf.jobs.embedding.embedder import load, require_known, shape_of
from elmo_hf.published import resolve
from elmo_hf.runtime.progress import progress_bar
from elmo_hf.sharing.cards import language_of
from elmo_hf.sharing.pictures import can_plot, plot_senses, save_figure
from elmo_hf_settings import MODEL, PRECISION
from elmo_hf_settings.options import given, takes
from elmo_hf_settings.reading import TEXT_OPTIONS, ReadOptions

from .groups import Senses, require_scikit_learn, unit
from .occurrences import Occurrence, occurrences, sentences_with

SAMPLE = 2000  # uses, from which the senses are found and drawn
AT_ONCE, TYPICAL = 1000, 3

Json = dict[str, Any]


@takes(*TEXT_OPTIONS)
def usages(
    word: str,
    files: str | Path | Sequence[str | Path],
    output: str | Path,
    model: str | Path = MODEL,
    *,
    senses: int | None = None,
    layers: str = "top",
    device: str | None = None,
    precision: str = PRECISION,
    **options: object,
) -> Json:
    """Save the vector of each use of a word, group the uses into senses, and measure its change.

    Args:
        word: It is found in any case.
        files: One corpus or several, each a text file with a sentence or a paragraph on a line.
        output: A new or empty folder, for `vectors.npy`, `usages.jsonl` with a line for each of
            its rows, `summary.json` and `senses.png`.
        model: Named as for `load`. So are `device` and `precision`.
        senses: The number of groups. By default it is the one from 2 to 6 that parts them best.
        layers: Those of the saved vectors and the measures of change, as for `Embedder.embed`.

    Returns:
        The summary. `uses` has a count for each of `files`. Each of `senses` has its own `uses`
        and its `typical` ones. `change` has, for each two files, the cosine `distance_of_means`
        and the `mean_distance_of_pairs`.

    >>> _ = open("tale.txt", "w").write("The bank lent money. We sat on the river bank.")
    >>> usages("bank", "tale.txt", "example-bank", senses=2)["uses"]
    [2]
    """
    paths = [files] if isinstance(files, str | Path) else list(files)
    reading = ReadOptions(**given(options, TEXT_OPTIONS))
    if senses is not None and senses < 1:
        raise ValueError(f"senses must be a whole number above 0, not {senses}")
    require_known(layers, None)
    require_scikit_learn()
    require_vacant(Path(output))
    for path in paths:
        if str(path) != "-":
            Path(path).stat()  # a wrong name is refused before the work
    with staged(Path(output)) as folder:
        folder.mkdir()
        embedder = load(model, device, precision)
        parts = word.split() if reading.pretokenized else embedder.tokenizer.tokenize(word)
        if parts != [word]:
            raise ValueError(f"{word!r} is not one word: it splits into {parts}")
        language = embedder.model.config.language or language_of(resolve(model))
        found = _Found(folder.parent, shape_of(embedder.model.config, 1, layers, "mean"))
        for path in paths:
            sentences = sentences_with(word, path, embedder, reading, language)
            uses = progress_bar(occurrences(embedder, sentences, layers), None, " uses", delay=2)
            found.add_corpus(source_name(path), uses)
        if not any(found.counts):
            raise ValueError(f"{word!r} is not a word of {' or '.join(found.names)}")
        found.save_vectors(folder / "vectors.npy")
        summary = {"word": word, "files": found.names, "uses": found.counts}
        summary.update(senses=_group(found, senses, word, folder), change=[*found.change()])
        (folder / "summary.json").write_text(to_json(summary) + "\n", encoding="utf-8")
    return summary


class _Found:
    """The uses so far, in three files of `folder`; their sums for each corpus; and a sample."""

    def __init__(self, folder: Path, shape: tuple[int, ...]) -> None:
        self.places, self.vectors, self.contexts = (folder / f".{x}" for x in "pvc")
        self.shape, self.chance = shape, random.Random(0)
        self.names: list[str] = []
        self.counts: list[int] = []
        self.sums: list[np.ndarray] = []  # (2, size): of the vectors, and of them at unit length
        self.sample: list[np.ndarray] = []

    def add_corpus(self, name: str, uses: Iterable[Occurrence]) -> None:
        self.names.append(name)
        self.counts.append(0)
        self.sums.append(np.zeros((2, np.prod(self.shape))))
        with (
            self.places.open("a", encoding="utf-8") as places,
            self.vectors.open("ab") as vectors,
            self.contexts.open("ab") as contexts,
        ):
            for place, vector, context in uses:
                print(to_json({"file": name, **place}), file=places)
                vectors.write(vector.tobytes())
                contexts.write(context.tobytes())
                self.counts[-1] += 1
                self.sums[-1] += vector.ravel(), unit(vector.ravel())
                if len(self.sample) < SAMPLE:
                    self.sample.append(context)
                elif (slot := self.chance.randrange(sum(self.counts))) < SAMPLE:
                    self.sample[slot] = context

    def save_vectors(self, path: Path) -> None:
        header = {"descr": "<f4", "fortran_order": False, "shape": (sum(self.counts), *self.shape)}
        with path.open("wb") as file, self.vectors.open("rb") as data:
            np.lib.format.write_array_header_1_0(file, header)
            shutil.copyfileobj(data, file)

    def with_senses(self, senses: Senses) -> Iterator[tuple[int, Json, float]]:
        """Each use's corpus, its place with its sense, and how typical of that it is."""
        corpora = (index for index, count in enumerate(self.counts) for _ in range(count))
        with self.places.open(encoding="utf-8") as places, self.contexts.open("rb") as contexts:
            while lines := list(islice(places, AT_ONCE)):
                block = np.fromfile(contexts, np.float32, len(lines) * len(senses.mean))
                found = senses.assign(block.reshape(len(lines), -1))
                for line, sense, cosine in zip(lines, *found, strict=True):
                    yield next(corpora), {**json.loads(line), "sense": int(sense)}, float(cosine)

    def change(self) -> Iterator[Json]:
        """The mean cosine over all pairs is the product of the two means of unit vectors."""
        for a, b in combinations([index for index, count in enumerate(self.counts) if count], 2):
            (mean, units), (other, other_units) = (self.sums[i] / self.counts[i] for i in (a, b))
            yield {
                "files": [self.names[a], self.names[b]],
                "distance_of_means": max(0.0, 1 - float(unit(mean) @ unit(other))),
                "mean_distance_of_pairs": max(0.0, 1 - float(units @ other_units)),
            }


def _group(found: _Found, count: int | None, word: str, folder: Path) -> list[Json]:
    """Write each use with its sense, draw the sample, and describe the senses."""
    senses = Senses(sample := np.stack(found.sample), count)
    uses = [[0] * len(found.names) for _ in senses.centres]
    best: list[dict[str, tuple[float, Json]]] = [{} for _ in senses.centres]
    with (folder / "usages.jsonl").open("w", encoding="utf-8") as file:
        for corpus, place, cosine in found.with_senses(senses):
            print(to_json(place), file=file)
            uses[place["sense"]][corpus] += 1
            (kept := best[place["sense"]]).setdefault(place["sentence"], (cosine, place))
            if len(kept) > TYPICAL:
                del kept[min(kept, key=lambda sentence: kept[sentence][0])]
    typical = [[place for _, place in sorted(x.values(), key=lambda y: -y[0])] for x in best]
    if can_plot():
        points, labels = senses.project(sample), senses.assign(sample)[0]
        figure = plot_senses(word, points, labels, np.array(uses), found.names)
        save_figure(figure, folder / "senses.png")
    return [{"uses": x, "typical": y} for x, y in zip(uses, typical, strict=True)]

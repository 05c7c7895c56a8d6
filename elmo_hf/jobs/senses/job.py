"""Save a word's uses in corpora to a folder, with their vectors, senses and a summary."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from elmo_hf.io.atomic import require_vacant, staged
from elmo_hf.io.text import source_name, to_json
from elmo_hf.jobs.embedding.embedder import load
from elmo_hf.jobs.embedding.layers import require_known, shape_of
from elmo_hf.published import resolve
from elmo_hf.runtime.progress import progress_bar
from elmo_hf.sharing.cards import language_of
from elmo_hf.sharing.pictures import can_plot, plot_senses, save_figure
from elmo_hf_settings import MODEL, PRECISION
from elmo_hf_settings.options import given, takes
from elmo_hf_settings.reading import TEXT_OPTIONS, ReadOptions

from .groups import Senses, require_scikit_learn
from .occurrences import occurrences, sentences_with
from .store import Json, UseStore

TYPICAL = 3  # sentences of each sense, in the summary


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
        word: The word to find, in upper or lower case.
        files: One corpus or several, each a text file with a sentence or a paragraph on a line.
        output: A new or empty folder, for `vectors.npy`, `usages.jsonl` with a line for each of
            its rows, `summary.json` and `senses.png`.
        model: The model to use. `load` describes this, `device` and `precision`.
        senses: The number of groups. By default it is the one from 2 to 6 that parts them best.
        layers: The layers to save and to measure change in, named as for `Embedder.embed`.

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
        embedder.model.drop_pooler()  # senses need the vectors of words
        parts = word.split() if reading.pretokenized else embedder.tokenizer.tokenize(word)
        if parts != [word]:
            raise ValueError(f"{word!r} is not one word: it splits into {parts}")
        language = embedder.model.config.language or language_of(resolve(model))
        vector_shape = shape_of(embedder.model.config, 1, layers, pooling="mean")
        store = UseStore(folder.parent, vector_shape)
        for path in paths:
            sentences = sentences_with(word, path, embedder, reading, language)
            uses = progress_bar(occurrences(embedder, sentences, layers), None, " uses", delay=2)
            store.add_corpus(source_name(path), uses)
        if not any(store.counts):
            raise ValueError(f"{word!r} is not a word of {' or '.join(store.names)}")
        store.save_vectors(folder / "vectors.npy")
        summary = {
            "word": word,
            "files": store.names,
            "uses": store.counts,
            "senses": _save_senses(store, senses, word, folder),
            "change": list(store.changes()),
        }
        (folder / "summary.json").write_text(to_json(summary) + "\n", encoding="utf-8")
    return summary


class _TypicalUses:
    """Keep the most typical uses of one sense, with at most one from each sentence."""

    def __init__(self) -> None:
        self.excerpts: dict[str, Json] = {}  # both are keyed by the sentence
        self.cosines: dict[str, float] = {}

    def offer(self, excerpt: Json, cosine: float) -> None:
        self.excerpts.setdefault(excerpt["sentence"], excerpt)
        self.cosines.setdefault(excerpt["sentence"], cosine)
        if len(self.cosines) > TYPICAL:
            worst = min(self.cosines, key=lambda sentence: self.cosines[sentence])
            del self.excerpts[worst], self.cosines[worst]

    def best_first(self) -> list[Json]:
        return sorted(self.excerpts.values(), key=lambda x: -self.cosines[x["sentence"]])


def _save_senses(store: UseStore, count: int | None, word: str, folder: Path) -> list[Json]:
    """Write each use with its sense, draw the sample, and return a description of each sense."""
    sample = np.stack(store.sample)
    senses = Senses(sample, count)
    uses = [[0] * len(store.names) for _ in senses.centres]  # by sense, and then by corpus
    typical = [_TypicalUses() for _ in senses.centres]
    with (folder / "usages.jsonl").open("w", encoding="utf-8") as file:
        for corpus, excerpt, cosine in store.with_senses(senses):
            print(to_json(excerpt), file=file)
            uses[excerpt["sense"]][corpus] += 1
            typical[excerpt["sense"]].offer(excerpt, cosine)
    if can_plot():
        labels, _ = senses.assign(sample)
        figure = plot_senses(word, senses.project(sample), labels, np.array(uses), store.names)
        save_figure(figure, folder / "senses.png")
    return [{"uses": x, "typical": y.best_first()} for x, y in zip(uses, typical, strict=True)]

"""These functions compare predicted classes or sets of labels with the true ones."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from statistics import fmean

from elmo_hf.tasks.spans import Scores, scores
from elmo_hf.tasks.texts.labels import natural_order


def label_agreement(gold: Iterable[str], predicted: Iterable[str]) -> Scores:
    """Macro F1 is the mean over the labels that are true or predicted at least once."""
    pairs = Counter(zip(gold, predicted, strict=True))
    names = sorted({name for pair in pairs for name in pair}, key=natural_order)
    table = {true: {guess: pairs[true, guess] for guess in names} for true in names}
    types = {
        x: scores(table[x][x], sum(row[x] for row in table.values()), sum(table[x].values()))
        for x in names
    }
    return {
        "accuracy": sum(table[name][name] for name in names) / pairs.total(),
        "macro_f1": fmean(row["f1"] for row in types.values()),
        "support": pairs.total(),
        "types": types,
        "confusion": table,
    }


def set_agreement(gold: Sequence[Collection[str]], predicted: Sequence[Collection[str]]) -> Scores:
    """`accuracy` is the share of texts whose whole set is right."""
    pairs = [(set(truth), set(guess)) for truth, guess in zip(gold, predicted, strict=True)]
    wanted = Counter(name for truth, _ in pairs for name in truth)
    found = Counter(name for _, guess in pairs for name in guess)
    right = Counter(name for truth, guess in pairs for name in truth & guess)
    names = sorted(wanted + found, key=natural_order)
    types = {name: scores(right[name], found[name], wanted[name]) for name in names}
    return {
        "accuracy": fmean(truth == guess for truth, guess in pairs),
        "micro_f1": scores(right.total(), found.total(), wanted.total())["f1"],
        "macro_f1": fmean([row["f1"] for row in types.values()] or [0.0]),
        "support": len(pairs),
        "types": types,
    }

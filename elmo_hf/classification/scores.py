"""How well two lists of labels agree."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean
from typing import Any

from ..tagging.spans import scores


def label_agreement(gold: Iterable[str], predicted: Iterable[str]) -> dict[str, Any]:
    """Macro F1 is the mean over the labels that are true or predicted at least once."""
    pairs = Counter(zip(gold, predicted, strict=True))
    names = sorted(
        {name for pair in pairs for name in pair}, key=lambda x: (len(x) * x.isdigit(), x)
    )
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

"""`evaluate` measures how well a task's model does on data whose labels are known."""

from pathlib import Path

from elmo_hf.io.atomic import require_replaceable
from elmo_hf.io.results import as_rows, format_for, write_text
from elmo_hf.io.sources import Source, paths_of
from elmo_hf.published import resolve
from elmo_hf.runtime.loading import load_config
from elmo_hf.tasks import task_named
from elmo_hf.tasks.predictor import Predictor
from elmo_hf.tasks.spans import Scores
from elmo_hf_settings import MODEL, PRECISION
from elmo_hf_settings.options import given, takes
from elmo_hf_settings.reading import SCORING_OPTIONS, ReadOptions
from elmo_hf_settings.tasks import DEFAULT_TASK

from .reading import read_data


@takes(*SCORING_OPTIONS)
def evaluate(
    test: Source,
    model: str | Path | Predictor = MODEL,
    *,
    device: str | None = None,
    precision: str = PRECISION,
    errors: str | Path | None = None,
    **options: object,
) -> Scores:
    """Score the model of any task.

    Args:
        test: Labelled data, as for `finetune`.
        model: What `load_tagger` or its kin gave, or a name to load with `device` and `precision`.
        errors: A .jsonl, .csv or .tsv file, which gets each wrong example with its text.

    Returns:
        The task's scores from 0 to 1, as its page lists them. A tagger has `precision`, `recall`,
        `f1` and `support`, also for each label under `types`. All have `task`, and `interval`: the
        bounds of 95% on the score that `measure` names.

    >>> evaluate([(["She", "joined", "Microsoft"], ["O", "O", "B-ORG"])])["f1"]
    1.0
    """
    if not isinstance(model, Predictor):
        folder = resolve(model, "tagger")
        saved_task = task_named(load_config(folder).task or DEFAULT_TASK)
        model = saved_task.predictor.load(folder, device, precision)
    task, config = task_named(model.task), model.model.config
    reading = ReadOptions(**given(options, SCORING_OPTIONS))
    reads = [*(paths_of(test, texts_possible=False) or []), *filter(None, [config.name_or_path])]
    if errors is not None:
        require_replaceable(Path(errors), reads)
    examples = read_data(task, test, "test", reading, like=config).examples
    gold, found = [example.target for example in examples], task.decode(model.runner, examples)

    if errors is not None:
        pairs = ((x.place, task.mistake(x, y)) for x, y in zip(examples, found, strict=True))
        rows = ({"file": at.source, "line": at.number, **row} for at, row in pairs if row)
        kind = format_for(Path(errors), ["csv", "tsv"]) or "jsonl"
        write_text(as_rows(rows, kind), Path(errors), reads)
    scores, measure = task.score(gold, found, config), task.measure(config)
    interval = task.interval(scores[measure.key], task.evidence(gold, config), config)
    return {**scores, "task": task.name, "measure": measure.key, "interval": list(interval)}


def report(scores: Scores) -> list[str]:
    """Render the scores of `evaluate` as lines for a terminal."""
    low, high = scores["interval"]
    bounds = f"95% interval of {_spelled(scores['measure'])}: {100 * low:.1f} to {100 * high:.1f}"
    return [*task_named(scores["task"]).report(scores), "", bounds]


def _spelled(key: str) -> str:
    return (
        key.replace("_", " ")
        .replace("f1", "F1")
        .replace("pearson", "Pearson")
        .replace("spearman", "Spearman")
    )

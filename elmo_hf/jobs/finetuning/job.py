"""`finetune`: from labelled data to a saved model, for any task."""

import warnings
from dataclasses import asdict
from pathlib import Path

from elmo_hf.io.sources import Source
from elmo_hf.jobs.reading import read_data
from elmo_hf.model.configuration_elmo import FORMAT_VERSION, ElmoConfig
from elmo_hf.published import resolve
from elmo_hf.runtime.loading import load_config
from elmo_hf.tasks import AnyData, AnyTask, task_named
from elmo_hf.training import checkpoints
from elmo_hf.training.checkpoints import RunRecord
from elmo_hf_settings.finetuning import RECIPE_OPTIONS, RUN_OPTIONS, Finetuning, FinetuningRun
from elmo_hf_settings.options import given, takes, warn_of_no_effect
from elmo_hf_settings.reading import SCORING_OPTIONS, ReadOptions

from .run import RECORD, Run
from .splits import SPLIT_VERSION, digest, hold_out
from .start import settings_of_its_head
from .teaching import learn_from_a_teacher


@takes(*RECIPE_OPTIONS, *RUN_OPTIONS, *SCORING_OPTIONS)
def finetune(
    train: Source,
    dev: Source | None,
    output: str | Path,
    *,
    unlabelled: Source | None = None,
    **options: object,
) -> RunRecord:
    """Train a model for a task, by default a tagger on a frozen ELMo, and save it.

    Args:
        train: A labelled file, several, a folder, a `DataFrame`, a `Dataset`, or a list of
            dictionaries or of tuples: (words, labels) for a tagger, (text, label) or (text, text,
            label) for a classifier, and as their pages say for the other tasks.
        dev: Other examples, on which each epoch is scored. None holds out a tenth of `train`. If
            they are enough to tell epochs apart the best one is kept, and otherwise the last.
        output: A new or empty folder, which `load_tagger` and its kin then open.
        unlabelled: Raw text in any of those forms, for a `teacher` to label.

    Returns:
        The run's record, as saved in `finetuning.json`. It has the development scores that
        `evaluate` would give, such as `f1`, with `f1_by_epoch` and a 95% `interval`; the `epoch`
        that was kept, `loss_by_epoch`, and the mix's `layer_weights` and `gamma`.

    >>> rows = [(["Ada", "left", "Rome"], ["B-PER", "O", "B-LOC"])] * 4
    >>> finetune(rows, rows, "example-tagger", epochs=15)["f1"]
    1.0
    """
    settings, run_options = given(options, RECIPE_OPTIONS), given(options, RUN_OPTIONS)
    reading = ReadOptions(**given(options, SCORING_OPTIONS))
    output = Path(output)
    with checkpoints.running_in(output):
        earlier = checkpoints.earlier_run(output, RECORD, bool(run_options.get("resume")))
        chosen = {**earlier.get("recipe", {}), **settings}
        task = task_named(chosen.get("task", Finetuning.task))
        defaults = task.defaults(chosen.get("head"))
        if bool(chosen.get("teacher")) != (unlabelled is not None):
            raise ValueError("--teacher and --unlabelled go together: a model, and text to label")
        version = earlier.get("format_version", FORMAT_VERSION)
        split_version: int = earlier.get("split_version", version) if earlier else SPLIT_VERSION
        data, training, held_out = _read(task, train, dev, reading, split_version)

        base = resolve(chosen.get("model", Finetuning.model))
        inherited = None if earlier else settings_of_its_head(task, base, chosen, data)
        recipe = Finetuning(**{**defaults, **(inherited or {}), **chosen})
        _warn_of_idle_options(recipe, {*settings, *run_options})
        record: RunRecord = {
            "format_version": version,
            "split_version": split_version,
            "recipe": asdict(recipe),
            "keeps_head": earlier.get("keeps_head", inherited is not None),
            "data_sha256": digest(training, held_out),
        }
        if earlier:
            checkpoints.require_same(output, _identity(earlier), _identity(record))
        if "loss_by_epoch" in earlier:  # it has finished
            return earlier
        run = Run(
            task=task,
            recipe=recipe,
            run_options=FinetuningRun(**run_options),
            base=base,
            keeps_head=bool(record["keeps_head"]),
            data=data,
            train=training,
            dev=held_out,
            output=output,
            origin=base,
        )
        if unlabelled is not None:
            learn_from_a_teacher(run, unlabelled, reading, record)
        else:
            run.train_and_save(record)
    _warn_if_nothing_was_learnt(run, record)
    return record


def _read(
    task: AnyTask, train: Source, dev: Source | None, reading: ReadOptions, split_version: int
) -> tuple[AnyData, AnyData, AnyData]:
    """All of `train`, the part of it that is trained on, and the development data."""
    data = read_data(task, train, "train", reading, like=None)
    task.require_something_to_learn(data)
    like = ElmoConfig.from_dict(task.configure(data, None))
    if dev is None:
        return data, *hold_out(task, data, split_version)
    return data, data, read_data(task, dev, "dev", reading, like)


def _warn_of_idle_options(recipe: Finetuning, keywords: set[str]) -> None:
    for is_idle, names, why in [
        (recipe.head == "linear", {"dropout", "lstm_size"}, "with the linear head"),
        (recipe.elmo == "none", {"unfreeze", "bilm_learning_rate", "cache_mb"}, "without ELMo"),
        (not recipe.unfreeze, {"bilm_learning_rate"}, "unless ELMo is unfrozen (--unfreeze)"),
        (recipe.unfreeze, {"cache_mb"}, "when ELMo is unfrozen"),
        (not recipe.teacher, {"teacher_epochs"}, "without a --teacher"),
    ]:
        for name in sorted(names & keywords) if is_idle else []:
            warn_of_no_effect(name, why)
            keywords.remove(name)


def _identity(record: RunRecord) -> dict[str, object]:
    return {**record["recipe"], "the data's digest": record["data_sha256"][:12]}


def _warn_if_nothing_was_learnt(run: Run, record: RunRecord) -> None:
    gold, score = [x.target for x in run.dev.examples], record[record["measure"]]
    config = load_config(run.output)
    guess = run.task.score_of_a_guess(gold, config)  # 1 if a few examples happen to share a label
    has_evidence = run.task.evidence(gold, config) > 0
    if len(run.data.labels) == 1 or (has_evidence and score <= guess < 1):
        warnings.warn(
            f"the {run.task.entry.noun} in {run.output} has learnt nothing: its development "
            f"{record['measure_name']} is {100 * score:.1f}, and a guess scores {100 * guess:.1f}. "
            "Check the label column; or try more examples or epochs, or the default learning rate",
            stacklevel=3,
        )

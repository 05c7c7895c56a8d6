"""`finetune` turns labelled data into a saved model, for any task."""

import warnings
from dataclasses import asdict, replace
from pathlib import Path

from elmo_hf.io.sources import Source
from elmo_hf.jobs.reading import read_data
from elmo_hf.model.configuration_elmo import FORMAT_VERSION, ElmoConfig
from elmo_hf.runtime.loading import load_config
from elmo_hf.tasks import AnyData, AnyTask, task_named
from elmo_hf.training import checkpoints
from elmo_hf.training.checkpoints import RunRecord
from elmo_hf_settings.finetuning import RECIPE_OPTIONS, RUN_OPTIONS, Finetuning, FinetuningRun
from elmo_hf_settings.options import given, takes, warn_of_no_effect
from elmo_hf_settings.reading import SCORING_OPTIONS, ReadOptions

from .adapting import adaptation_of, agreement, with_rehearsals
from .paths import forget_paths, without_paths
from .run import RECORD, Run
from .splits import SPLIT_VERSION, digest, hold_out
from .start import settings_of_its_head, starting_model, word_style_of
from .teaching import NO_DATA, learn_from_a_teacher, without_labelled_data


@takes(*RECIPE_OPTIONS, *RUN_OPTIONS, *SCORING_OPTIONS)
def finetune(
    train: Source | None,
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
            label) for a classifier, and as their pages say for the other tasks. It may be None if
            there is a `teacher`.
        dev: Other examples, on which each epoch is scored. None holds out a tenth of `train`. If
            they are enough to tell epochs apart the best one is kept, and otherwise the last.
        output: A new or empty folder, which `load_tagger` and its kin then open.
        unlabelled: Raw text in any of those forms, for a `teacher` to label. Without one, a
            trained `model` labels it, which keeps a new label from being found where it is not.

    Returns:
        The run's record, as saved in `finetuning.json`. It has the development scores that
        `evaluate` would give, such as `f1`, with `f1_by_epoch` and a 95% `interval`; the `epoch`
        that was kept, `loss_by_epoch`, and the mix's `layer_weights` and `gamma`. After going on
        from a tagger or a classifier, `agreement` compares the two on the old labels.

    >>> rows = [(["Ada", "left", "Rome"], ["B-PER", "O", "B-LOC"])] * 4
    >>> finetune(rows, rows, "example-tagger", epochs=15)["f1"]
    1.0
    """
    settings, run_settings = given(options, RECIPE_OPTIONS), given(options, RUN_OPTIONS)
    run_options = FinetuningRun(**run_settings)
    reading = ReadOptions(**given(options, SCORING_OPTIONS))
    output = Path(output)
    with checkpoints.running_in(output):
        earlier = checkpoints.earlier_run(output, RECORD, run_options.resume)
        chosen = {**earlier.get("recipe", {}), **settings}
        task = task_named(chosen.get("task", Finetuning.task))
        defaults = task.defaults(chosen.get("head"))
        if chosen.get("teacher") and unlabelled is None:
            raise ValueError("--teacher and --unlabelled go together: a model, and text to label")
        data = _read(task, train, reading, has_teacher=bool(chosen.get("teacher")))

        base = starting_model({**defaults, **chosen}, output)
        inherited = None if earlier else settings_of_its_head(task, base, chosen, data)
        record = _first_record(earlier, None if inherited is None else base, data)
        training, held_out = _split(task, data, dev, reading, record)
        adaptation = None
        if record["base_labels"] and not _has_finished(earlier):
            adaptation = adaptation_of(
                task, base, training, run_options.device, record["word_style"]
            )
        if inherited and adaptation and adaptation.freezes_trunk:
            del inherited["learning_rate"]  # what is trained is new, and takes the usual rate
        recipe = Finetuning(**{**defaults, **(inherited or {}), **chosen})
        _warn_of_idle_options(recipe, {*settings, *run_settings})
        record |= {"recipe": asdict(recipe), "data_sha256": digest(training, held_out)}
        if _has_finished(earlier):  # and so has forgotten its paths
            before, now = without_paths(earlier), without_paths(record)
            checkpoints.require_same(output, _identity(before), _identity(now))
            return earlier
        if earlier:
            checkpoints.require_same(output, _identity(earlier), _identity(record))

        run = Run(
            task=adaptation or task,
            recipe=recipe,
            run_options=run_options,
            base=base,
            keeps_head=record["keeps_head"],
            word_style=record["word_style"],
            data=data,
            train=training,
            dev=held_out,
            output=output,
            origin=base,
        )
        if recipe.teacher and unlabelled is not None:
            run = learn_from_a_teacher(run, unlabelled, reading, record)
        else:
            run = with_rehearsals(run, unlabelled, reading, record, earlier)
            run.train_and_save(record)
        record = forget_paths(output, record | agreement(run))
    _warn_if_nothing_was_learnt(run, record)
    return record


def _read(task: AnyTask, train: Source | None, reading: ReadOptions, has_teacher: bool) -> AnyData:
    if train is None or (isinstance(train, list) and not train):
        if not has_teacher:
            raise ValueError("give labelled data to train on, or a --teacher and --unlabelled text")
        return NO_DATA
    data = read_data(task, train, "train", reading, like=None)
    task.require_something_to_learn(data)
    return data


def _first_record(earlier: RunRecord, trained: str | Path | None, data: AnyData) -> RunRecord:
    """Begin the record with what a resumed run must do as it did, whichever release began it."""
    if not earlier:
        return {
            "format_version": FORMAT_VERSION,
            "split_version": SPLIT_VERSION,
            "keeps_head": trained is not None,
            "base_labels": [] if trained is None else load_config(trained).label_names,
            "word_style": word_style_of(data, trained),
        }
    version = earlier.get("format_version", FORMAT_VERSION)
    return {
        "format_version": version,
        "split_version": earlier.get("split_version", version),
        "keeps_head": earlier.get("keeps_head", False),
        "base_labels": earlier.get("base_labels", []),
        "word_style": earlier.get("word_style", "plain"),
    }


def _has_finished(record: RunRecord) -> bool:
    return "loss_by_epoch" in record


def _split(
    task: AnyTask, data: AnyData, dev: Source | None, reading: ReadOptions, record: RunRecord
) -> tuple[AnyData, AnyData]:
    """Return the data to train on, and the development data, which may have any old label too."""
    if not data.examples:
        return without_labelled_data(task, dev, reading)
    labels = list(dict.fromkeys([*record["base_labels"], *data.labels])) if data.labels else []
    like = ElmoConfig.from_dict(task.configure(replace(data, labels=labels), None))
    if dev is None:
        return hold_out(task, data, record["split_version"])
    return data, read_data(task, dev, "dev", reading, like)


def _warn_of_idle_options(recipe: Finetuning, keywords: set[str]) -> None:
    for is_idle, names, why in [
        (recipe.head == "linear", {"dropout", "lstm_size"}, "with the linear head"),
        (recipe.head == "pooler", {"lstm_size", "teacher_labels"}, "on a sentence encoder"),
        (recipe.head == "pooler" and recipe.teacher, {"word_vectors"}, "with an encoder's teacher"),
        (recipe.elmo == "none", {"unfreeze", "bilm_learning_rate", "cache_mb"}, "without ELMo"),
        (not recipe.unfreeze, {"bilm_learning_rate"}, "unless ELMo is unfrozen (--unfreeze)"),
        (recipe.unfreeze, {"cache_mb"}, "when ELMo is unfrozen"),
        (not recipe.teacher, {"teacher_epochs", "teacher_labels"}, "without a --teacher"),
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
    has_no_choice = len(config.label_names) == len(run.data.labels) == 1 and not config.problem_type
    if has_no_choice or (has_evidence and score <= guess < 1):
        warnings.warn(
            f"the {run.task.entry.noun} in {run.output} has learnt nothing: its development "
            f"{record['measure_name']} is {100 * score:.1f}, and a guess scores {100 * guess:.1f}. "
            "Check the label column; or try more examples or epochs, or the default learning rate",
            stacklevel=3,
        )

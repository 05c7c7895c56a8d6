"""A fine-tuning run from labelled text to a saved model, on the stock Trainer."""

import hashlib
import json
import shutil
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import EvalPrediction, PrinterCallback, Trainer, TrainingArguments, set_seed

from ..characters import numbered
from ..classification.classifier import encode_parts
from ..configuration_elmo import FORMAT_VERSION
from ..files.sources import Source
from ..settings import Finetuning, FinetuningRun, checked, warn_of_no_effect
from ..sharing.cards import derived_from, write_card
from ..sharing.pictures import can_plot, plot_training, save_figure
from ..tokenization_elmo import IGNORED_LABEL, ElmoTokenizer
from ..training import checkpoints
from ..training.devices import training_arguments, training_device
from ..training.layer_cache import LayerCache
from ..training.optimizer import create_optimizer
from ..training.progress import without_other_bars
from .callbacks import EpochReport, Patience, scores_by_epoch
from .start import default_epochs, settings_of_its_head, starting_model
from .tasks import TASKS, Task

RECORD, PICTURE = "finetuning.json", "training.png"


def finetune(
    train: Source,
    dev: Source | None,
    output: str | Path,
    *,
    word_column: str | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    scheme: str | None = None,
    label_names: Sequence[str] | None = None,
    allow_unknown_labels: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Train a tagger or a classifier, by default on a frozen ELMo, and save the best epoch.

    Args:
        train: A labelled file, a `datasets.Dataset`, or a list of dictionaries or of tuples:
            (words, labels) for a tagger, and (text, label) or (text, text, label) for a classifier.
        dev: Other examples, on which each epoch is scored. None holds out a tenth of `train`.
        output: A new or empty folder, which `load_tagger` or `load_classifier` then opens.
        word_column: As for `read_labelled`. So are `label_column`, `encoding`, `scheme` and
            `label_names`.
        text_column: The column of a classifier's text, or a list of the two of a pair.
        allow_unknown_labels: Leave a label that only `dev` has out of the score, and go on.
        **options: Those of the command, such as `task`, `model`, `epochs` and `resume`.

    Returns:
        The run's record, as saved in `finetuning.json`. It has the best development `f1` from 0
        to 1 and `f1_by_epoch`, or a classifier's `accuracy` and `accuracy_by_epoch`; then
        `loss_by_epoch`, and the mix's `layer_weights` and `gamma`.

    >>> rows = [(["Ada", "left", "Rome"], ["B-PER", "O", "B-LOC"])] * 4
    >>> finetune(rows, rows, "example-tagger", epochs=15)["f1"]
    1.0
    """
    settings, manner = checked(options, Finetuning, FinetuningRun)
    run, output = FinetuningRun(**manner), Path(output)
    how: dict[str, Any] = {"word_column": word_column, "text_column": text_column}
    how.update(label_column=label_column, encoding=encoding, scheme=scheme, label_names=label_names)
    with checkpoints.running_in(output):
        earlier = checkpoints.earlier_run(output, RECORD, run.resume)
        chosen = {**earlier.get("recipe", {}), **settings}
        task = TASKS[chosen.get("task", Finetuning.task)]
        data = task.read(train, "train", **how)
        if dev is None:
            training, held_out = task.hold_out(data)
        else:
            how["trained_on"] = getattr(data, "text_columns", ())
            training, held_out = data, task.read(dev, "dev", **how)
        if not allow_unknown_labels:
            held_out.require_known(data.label_names(), data.name)

        inherited = None if earlier else settings_of_its_head(task, chosen, data)
        recipe = Finetuning(**{**task.defaults, **(inherited or {}), **chosen})
        _check_options(task, recipe, {*settings, *manner})
        record = {
            "format_version": FORMAT_VERSION,
            "recipe": asdict(recipe),
            "keeps_head": earlier.get("keeps_head", inherited is not None),
            "data_sha256": _digest(task, training, held_out),
        }
        if earlier:
            checkpoints.require_same(output, _identity(earlier), _identity(record))
        if task.measure in earlier:
            return earlier
        set_seed(recipe.seed)
        model, tokenizer = starting_model(task, recipe, data, record["keeps_head"])
        _train(task, model, tokenizer, training, held_out, output, record, run)
    _warn_if_nothing_was_learnt(task, record[task.measure], data, held_out, output)
    return record


def _check_options(task: Task, recipe: Finetuning, given: set[str]) -> None:
    if recipe.head not in task.heads:
        raise ValueError(f"a {task.noun}'s head is {' or '.join(task.heads)}, not {recipe.head}")
    for idle, names, why in [
        (recipe.head == "linear", {"dropout", "lstm_size"}, "with the linear head"),
        (recipe.elmo == "none", {"unfreeze", "bilm_learning_rate", "cache_mb"}, "without ELMo"),
        (not recipe.unfreeze, {"bilm_learning_rate"}, "unless ELMo is unfrozen (--unfreeze)"),
        (recipe.unfreeze, {"cache_mb"}, "when ELMo is unfrozen"),
    ]:
        for name in sorted(names & given) if idle else []:
            warn_of_no_effect(name, why)
            given.remove(name)


def _digest(task: Task, *parts: Any) -> str:
    data = [getattr(part, column) for part in parts for column in task.columns[:2]]
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()


def _identity(record: dict[str, Any]) -> dict[str, Any]:
    return {**record["recipe"], "the data's digest": record["data_sha256"][:12]}


def _warn_if_nothing_was_learnt(
    task: Task, score: float, train: Any, dev: Any, output: Path
) -> None:
    guess = task.score_of_a_guess(dev)  # 1 if a few held-out examples happen to share a label
    if score <= guess < 1 or len(train.label_names()) == 1:
        warnings.warn(
            f"the {task.noun} in {output} has learnt nothing: its development {task.measure_name} "
            f"is {100 * score:.1f}, and one label everywhere scores {100 * guess:.1f}. Check the "
            "label column; or try more examples or epochs, or the default learning rate",
            stacklevel=3,
        )


@without_other_bars()
def _train(
    task: Task,
    model: Any,
    tokenizer: ElmoTokenizer,
    train: Any,
    dev: Any,
    output: Path,
    record: dict[str, Any],
    run: FinetuningRun,
) -> None:
    """Save the best epoch, and add the scores to `record`."""
    recipe, names, size = (
        Finetuning(**record["recipe"]),
        model.config.label_names,
        len(train.labels),
    )
    inputs = task.inputs(train, tokenizer) + task.inputs(dev, tokenizer)
    ids, labels = numbered(names), task.targets(train, names) + task.targets(dev, names)
    arguments = _arguments(task, recipe, output, size, run.device)
    checkpoints.discard_incomplete(output)
    checkpoints.write_record(output / RECORD, record)
    model.to(arguments.device)
    cache = None
    if model.config.freeze_bilm and model.config.use_elmo:
        sentences = [words for part in zip(*inputs, strict=True) for words in part]  # firsts first
        cache = LayerCache(model.elmo, tokenizer, sentences, run.cache_mb * 2**20, output)

    def collate(items: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        indices = [item["index"] for item in items]
        rows = [
            torch.tensor([ids.get(x, IGNORED_LABEL) for x in labels[i]]).long() for i in indices
        ]
        batch = dict(encode_parts(tokenizer, [inputs[i] for i in indices]))
        batch["labels"] = pad_sequence(rows, batch_first=True, padding_value=IGNORED_LABEL)
        places = [part * len(inputs) + i for part in range(len(inputs[0])) for i in indices]
        return {**batch, "bilm_layers": cache.batch(places)} if cache else batch

    def dev_score(result: EvalPrediction) -> dict[str, float]:
        scored: Any = result.label_ids != IGNORED_LABEL
        gold, predicted = (
            [
                [names[i] for i in row[kept]]
                for row, kept in zip(x, scored, strict=True)
                if kept.any()
            ]
            for x in (result.label_ids, result.predictions)
        )
        return {task.measure: task.score(gold, predicted)}

    # The sampler groups items by the length of their `input_ids`.
    items = [{"index": i, "input_ids": range(sum(map(len, x)))} for i, x in enumerate(inputs)]
    report = EpochReport(task.measure_name)
    trainer = Trainer(
        model,
        arguments,
        data_collator=collate,
        train_dataset=items[:size],
        eval_dataset=items[size:],
        processing_class=tokenizer,
        compute_metrics=dev_score,
        preprocess_logits_for_metrics=lambda logits, labels: logits.argmax(-1).view_as(labels),
        callbacks=[checkpoints.Completion(), Patience(recipe.patience), report],
        optimizers=(create_optimizer(model, recipe.learning_rate, recipe.bilm_learning_rate), None),
    )
    trainer.remove_callback(PrinterCallback)
    checkpoint = checkpoints.last_checkpoint(output)
    trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)

    mix, log = model.elmo.scalar_mix, trainer.state.log_history
    record[task.measure] = trainer.state.best_metric
    record[f"{task.measure}_by_epoch"] = scores_by_epoch(arguments, trainer.state)
    record.update(
        loss_by_epoch=[entry["loss"] for entry in log if "loss" in entry],
        layer_weights=mix.shares().tolist() if model.config.use_elmo else [],
        gamma=mix.gamma.item(),
    )
    if trainer.is_world_process_zero():
        with checkpoints.saving(output, model, tokenizer) as folder:
            _describe(folder, task, model, record, train, dev)
        checkpoints.write_record(output / RECORD, record)
        for folder in output.glob("checkpoint-[0-9]*"):
            shutil.rmtree(folder)


def _describe(
    folder: Path, task: Task, model: Any, record: dict[str, Any], train: Any, dev: Any
) -> None:
    if can_plot():
        curve = record[f"{task.measure}_by_epoch"]
        save_figure(
            plot_training(record["layer_weights"], curve, task.measure_name), folder / PICTURE
        )
    line = f"Fine-tuned on {len(train.labels):,} examples of {Path(train.name).name}."
    results = [
        (f"{Path(dev.name).name}, which chose the epoch", task.measure_name, record[task.measure])
    ]
    origin = derived_from(record["recipe"]["model"], line)
    write_card(folder, model, origin, results, PICTURE if can_plot() else None)


def _arguments(
    task: Task, recipe: Finetuning, output: Path, examples: int, device: str | None
) -> TrainingArguments:
    return training_arguments(
        output,
        training_device(device),
        num_train_epochs=recipe.epochs or default_epochs(examples, recipe.batch_size, task.epochs),
        per_device_train_batch_size=recipe.batch_size,
        per_device_eval_batch_size=2 * recipe.batch_size,
        train_sampling_strategy="group_by_length",
        max_grad_norm=5.0,
        seed=recipe.seed,
        eval_strategy="epoch",
        logging_strategy="epoch",
        save_strategy="epoch",
        save_total_limit=3,
        load_best_model_at_end=True,
        metric_for_best_model=task.measure,
    )

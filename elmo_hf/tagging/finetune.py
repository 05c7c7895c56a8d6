"""A fine-tuning run from labelled sentences to a saved tagger, on the stock Trainer."""

import hashlib
import json
import shutil
import time
import warnings
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import (
    EvalPrediction,
    PrinterCallback,
    Trainer,
    TrainerCallback,
    TrainerControl,
    TrainerState,
    TrainingArguments,
    set_seed,
)

from ..batching import encode
from ..characters import numbered
from ..configuration_elmo import FORMAT_VERSION
from ..crf import marks_entities
from ..files.sources import Source
from ..settings import Finetuning, FinetuningRun, checked, warn_of_no_effect
from ..sharing.cards import derived_from, write_card
from ..sharing.pictures import can_plot, plot_training, save_figure
from ..tokenization_elmo import IGNORED_LABEL
from ..training import checkpoints
from ..training.layer_cache import LayerCache
from ..training.optimizer import create_optimizer
from ..training.progress import ProgressBar, without_other_bars
from .labelled import LabelledFile, as_labelled
from .spans import agreement
from .start import default_epochs, starting_tagger

RECORD, PICTURE = "finetuning.json", "training.png"


def finetune(
    train: Source,
    dev: Source,
    output: str | Path,
    *,
    word_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    allow_unknown_labels: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Train a tagger, by default the paper's BiLSTM-CRF on a frozen ELMo, and save the best epoch.

    Args:
        train: Labelled sentences: a file, a list of (words, labels) pairs or of dictionaries, or
            a `datasets.Dataset`, whose labels may be `ClassLabel` numbers.
        dev: Other sentences, in any of those forms, on which each epoch is scored.
        output: A new or empty folder for the tagger, which `load_tagger` then opens.
        word_column: The column or key of the words. By default it is detected.
        label_column: That of the labels.
        encoding: That of the files, if it is not UTF-8.
        allow_unknown_labels: Leave a type that only `dev` has out of the score, and go on.
        **options: Those of the command, such as `model`, `epochs` and `resume`.

    Returns:
        The run's record, as saved in `finetuning.json`. It has the best development `f1` from 0
        to 1, `f1_by_epoch`, `loss_by_epoch`, and the mix's `layer_weights` and `gamma`.

    >>> rows = [(["Ada", "left", "Rome"], ["B-PER", "O", "B-LOC"])] * 4
    >>> finetune(rows, rows, "example-tagger", epochs=15)["f1"]
    1.0
    """
    settings, manner = checked(options, Finetuning, FinetuningRun)
    run, output = FinetuningRun(**manner), Path(output)
    earlier = checkpoints.earlier_run(output, RECORD, run.resume)
    recipe = Finetuning(**{**earlier.get("recipe", {}), **settings})
    _warn_of_idle_options(recipe, {*settings, *manner})
    reading = word_column, label_column, encoding
    training, held_out = as_labelled(train, "train", *reading), as_labelled(dev, "dev", *reading)
    if not allow_unknown_labels:
        held_out.require_known(training.label_names(), training.name)
    record = _train(training, held_out, output, recipe, earlier, run.cache_mb)
    if record["f1"] <= (guess := _f1_of_a_guess(held_out)):
        warnings.warn(
            f"the tagger in {output} has learnt nothing: its development F1 is "
            f"{100 * record['f1']:.1f}, and one label for every word scores {100 * guess:.1f}. "
            "Check the label column; or try more sentences or epochs, or the default learning rate",
            stacklevel=2,
        )
    return record


def _warn_of_idle_options(recipe: Finetuning, given: set[str]) -> None:
    for idle, names, why in [
        (recipe.head == "linear", {"dropout", "lstm_size"}, "with the linear head"),
        (recipe.elmo == "none", {"unfreeze", "bilm_learning_rate", "cache_mb"}, "without ELMo"),
        (not recipe.unfreeze, {"bilm_learning_rate"}, "unless ELMo is unfrozen (--unfreeze)"),
        (recipe.unfreeze, {"cache_mb"}, "when ELMo is unfrozen"),
    ]:
        for name in sorted(names & given) if idle else []:
            warn_of_no_effect(name, why)
            given.remove(name)


def _f1_of_a_guess(data: LabelledFile) -> float:
    counts = Counter(label for labels in data.labels for label in labels)
    if marks_entities([*counts]):
        return 0.0
    guess = [[counts.most_common(1)[0][0]] * len(labels) for labels in data.labels]
    return agreement(data.labels, guess)["f1"]


@without_other_bars()
def _train(
    train: LabelledFile,
    dev: LabelledFile,
    output: Path,
    recipe: Finetuning,
    earlier: dict[str, Any],
    cache_mb: float,
) -> dict[str, Any]:
    data = json.dumps([train.words, train.labels, dev.words, dev.labels])
    record = {
        "format_version": FORMAT_VERSION,
        "recipe": asdict(recipe),
        "data_sha256": hashlib.sha256(data.encode()).hexdigest(),
    }
    if earlier:
        checkpoints.require_same(output, _identity(earlier), _identity(record))
    if "f1" in earlier:
        return earlier

    set_seed(recipe.seed)
    model, tokenizer = starting_tagger(recipe, train)
    output.mkdir(parents=True, exist_ok=True)
    checkpoints.discard_incomplete(output)
    checkpoints.write_record(output / RECORD, record)
    arguments = _training_arguments(recipe, output, len(train.words))
    model.to(arguments.device)

    names, sentences = model.config.label_names, train.words + dev.words
    ids, cache = numbered(names), None
    targets = [[ids.get(x, IGNORED_LABEL) for x in row] for row in train.labels + dev.labels]
    if model.config.freeze_bilm and model.config.use_elmo:
        cache = LayerCache(model.elmo, tokenizer, sentences, cache_mb * 2**20, output)

    def collate(items: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        indices = [item["index"] for item in items]
        labels = [torch.tensor(targets[i], dtype=torch.long) for i in indices]
        batch = dict(encode(tokenizer, [sentences[i] for i in indices]))
        batch["labels"] = pad_sequence(labels, batch_first=True, padding_value=IGNORED_LABEL)
        return {**batch, "bilm_layers": cache.batch(indices)} if cache else batch

    def dev_f1(result: EvalPrediction) -> dict[str, float]:
        scored: Any = result.label_ids != IGNORED_LABEL
        gold, predicted = (
            [[names[i] for i in row[kept]] for row, kept in zip(rows, scored, strict=True)]
            for rows in (result.label_ids, result.predictions)
        )
        return {"f1": agreement(gold, predicted)["f1"]}

    # The sampler groups items by the length of their `input_ids`.
    items = [{"index": index, "input_ids": words} for index, words in enumerate(sentences)]
    trainer = Trainer(
        model,
        arguments,
        data_collator=collate,
        train_dataset=items[: len(train.words)],
        eval_dataset=items[len(train.words) :],
        processing_class=tokenizer,
        compute_metrics=dev_f1,
        preprocess_logits_for_metrics=lambda logits, _: logits.argmax(2),
        callbacks=[checkpoints.Completion(), Patience(recipe.patience), EpochReport()],
        optimizers=(create_optimizer(model, recipe.learning_rate, recipe.bilm_learning_rate), None),
    )
    trainer.remove_callback(PrinterCallback)
    checkpoint = checkpoints.last_checkpoint(output)
    trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)

    mix, log = model.elmo.scalar_mix, trainer.state.log_history
    record.update(
        f1=trainer.state.best_metric,
        f1_by_epoch=[entry["eval_f1"] for entry in log if "eval_f1" in entry],
        loss_by_epoch=[entry["loss"] for entry in log if "loss" in entry],
        layer_weights=mix.shares().tolist() if model.config.use_elmo else [],
        gamma=mix.gamma.item(),
    )
    with checkpoints.saving(output, model, tokenizer) as folder:
        _describe(folder, model, record, train, dev)
    checkpoints.write_record(output / RECORD, record)
    for folder in output.glob("checkpoint-[0-9]*"):
        shutil.rmtree(folder)
    return record


def _describe(
    folder: Path, model: Any, record: dict[str, Any], train: LabelledFile, dev: LabelledFile
) -> None:
    if can_plot():
        save_figure(plot_training(record["layer_weights"], record["f1_by_epoch"]), folder / PICTURE)
    line = f"Fine-tuned on the {len(train.words):,} sentences of {Path(train.name).name}."
    results = [(f"{Path(dev.name).name}, which chose the epoch", "F1", record["f1"])]
    origin = derived_from(record["recipe"]["model"], line)
    write_card(folder, model, origin, results, PICTURE if can_plot() else None)


def _identity(record: dict[str, Any]) -> dict[str, Any]:
    return {**record["recipe"], "the data's digest": record["data_sha256"][:12]}


def _training_arguments(recipe: Finetuning, output: Path, sentences: int) -> TrainingArguments:
    return TrainingArguments(
        str(output),
        num_train_epochs=recipe.epochs or default_epochs(sentences, recipe.batch_size),
        per_device_train_batch_size=recipe.batch_size,
        per_device_eval_batch_size=2 * recipe.batch_size,
        train_sampling_strategy="group_by_length",
        lr_scheduler_type="linear",
        max_grad_norm=5.0,
        seed=recipe.seed,
        use_cpu=not torch.cuda.is_available(),
        dataloader_pin_memory=False,
        remove_unused_columns=False,
        eval_strategy="epoch",
        logging_strategy="epoch",
        save_strategy="epoch",
        save_total_limit=3,
        load_best_model_at_end=True,
        metric_for_best_model="f1",
        disable_tqdm=True,
        report_to="none",
    )


class Patience(TrainerCallback):
    """Early stopping that is read off the log, so it survives a resume. An F1 of 0 never stops."""

    def __init__(self, epochs: int) -> None:
        self.epochs = epochs

    def on_evaluate(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        scores = [entry["eval_f1"] for entry in state.log_history if "eval_f1" in entry]
        since_best = len(scores) - 1 - scores.index(max(scores))
        control.should_training_stop |= max(scores) > 0 and since_best >= self.epochs


class EpochReport(ProgressBar):
    def on_epoch_begin(self, *_: Any, **__: Any) -> None:
        self.began = time.monotonic()

    def on_evaluate(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **logs: Any
    ) -> None:
        f1, seconds = logs["metrics"]["eval_f1"], time.monotonic() - self.began
        self.say(f"epoch {state.epoch:.0f}: dev F1 {100 * f1:.1f}, {seconds:.1f} s")

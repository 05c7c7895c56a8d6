"""A fine-tuning run from labelled files to a saved tagger, on the stock Trainer."""

import hashlib
import json
import shutil
import time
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
from ..sharing.cards import derived_from, write_card
from ..sharing.pictures import can_plot, plot_training, save_figure
from ..tokenization_elmo import IGNORED_LABEL
from ..training import checkpoints
from ..training.layer_cache import LayerCache
from ..training.optimizer import MuonAdamW
from ..training.progress import ProgressBar
from .labelled import LabelledFile
from .spans import agreement
from .start import Recipe, default_epochs, starting_tagger

RECORD, PICTURE = "finetuning.json", "training.png"
MIX_RATE_FACTOR = 10  # Adam moves a weight by about the rate a step, and these have far to go
LSTM_DECAY = 0.1


def finetune(
    train: LabelledFile,
    dev: LabelledFile,
    output: Path,
    settings: dict[str, Any],
    *,
    resume: bool = False,
    cache_mb: float = 2048,
) -> dict[str, Any]:
    """Train with the fields of `Recipe` in `settings`, and return the record saved in `output`."""
    earlier = checkpoints.earlier_run(output, RECORD, resume)
    recipe = Recipe(**{**earlier.get("recipe", {}), **settings})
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
        optimizers=(_optimizer(model, recipe), None),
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


def _optimizer(model: Any, recipe: Recipe) -> torch.optim.Optimizer:
    rate = recipe.learning_rate
    factors = dict.fromkeys(model.elmo.bilm.parameters(), recipe.bilm_learning_rate / rate)
    factors |= dict.fromkeys(model.elmo.scalar_mix.parameters(), MIX_RATE_FACTOR)
    factors[model.classifier.weight] = 1.0  # Muon would give a rare label a common one's step
    return MuonAdamW(model, rate, 0.0, factors, muon_decay=LSTM_DECAY)


def _training_arguments(recipe: Recipe, output: Path, sentences: int) -> TrainingArguments:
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

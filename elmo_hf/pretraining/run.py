"""A training run from text files to a saved language model, on the stock Trainer."""

import math
import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from accelerate.utils import reduce
from transformers import PrinterCallback, Trainer, TrainingArguments, set_seed

from ..batching import Sentence
from ..configuration_elmo import FORMAT_VERSION
from ..loading import load_config, load_model, resolve
from ..modeling_elmo import ElmoForLanguageModeling
from ..scoring import score
from ..sharing.cards import derived_from, write_card
from ..tokenization_elmo import ElmoTokenizer
from ..training import checkpoints
from ..training.optimizer import MuonAdamW
from .batches import Batches
from .corpus import Corpus, read_sentences
from .recipe import SIZES, Recipe
from .start import starting_model
from .supervisor import Supervisor

WEIGHT_DECAY = 0.02
RECORD = "pretraining.json"
HELD_OUT_SHARE, HELD_OUT_LIMIT = 0.01, 1000  # sentences, when no validation file is given
WARMUP_SHARE, WARMUP_LIMIT = 0.1, 200  # steps
CONTINUING_LEARNING_RATE = 1e-3


def pretrain(
    paths: Sequence[str | Path],
    output: Path,
    settings: dict[str, Any],
    *,
    validation: str | Path | None = None,
    encoding: str | None = None,
    resume: bool = False,
    max_minutes: float = math.inf,
    checkpoint_minutes: float = 10,
) -> dict[str, Any]:
    """Train with the fields of `Recipe` in `settings`, and return the record saved in `output`."""
    deadline = time.monotonic() + 60 * max_minutes
    processes = PartialState(cpu=not torch.cuda.is_available())
    earlier = checkpoints.earlier_run(output, RECORD, resume)
    processes.wait_for_everyone()
    recipe = Recipe(**{**earlier.get("recipe", {}), **settings})
    checkpoint = checkpoints.last_checkpoint(output)
    if "steps" in earlier and not checkpoint:  # starting afresh would overwrite a trained model
        raise ValueError(f"{output} holds a model but no checkpoint: go on from it with --from")
    if recipe.start_from and not checkpoint:
        load_config(recipe.start_from)  # refuse a wrong name before reading the corpus

    output.mkdir(parents=True, exist_ok=True)
    corpus = Corpus(read_sentences(paths, encoding), output)
    training, held_out = _hold_out(corpus, validation, encoding)
    # With these alike, two runs go through the same series of batches.
    series = {
        "corpus_sha256": corpus.digest,
        "sentences": len(training),
        "batch_words": recipe.batch_words,
        "seed": recipe.seed,
    }
    record = {
        "format_version": FORMAT_VERSION,
        "recipe": asdict(recipe),
        "series": series,
        "processes": processes.num_processes,
        "first_batch": earlier["first_batch"] if earlier else _first_batch(recipe, series),
    }
    if earlier:
        _require_same_run(earlier, record, output)

    set_seed(recipe.seed)
    if checkpoint:
        model, tokenizer = load_model(ElmoForLanguageModeling, checkpoint)
    else:
        model, tokenizer = starting_model(recipe, (corpus[index] for index in training))
        # A single pass cannot overfit, and dropout would only slow it.
        default_dropout = 0.1 if recipe.epochs > 1 else 0.0
        model.config.lm_dropout = default_dropout if recipe.dropout is None else recipe.dropout
    processes.wait_for_everyone()
    if processes.is_main_process:
        checkpoints.discard_incomplete(output)
        checkpoints.write_record(output / RECORD, {**earlier, **record})

    def split(sentences: Sequence[str]) -> list[Sentence]:
        return [text.split() if recipe.pretokenized else text for text in sentences]

    def collate(items: list[list[str]]) -> Any:
        return tokenizer(
            split(items[0]),
            is_split_into_words=recipe.pretokenized,
            padding=True,
            return_labels=True,
            return_tensors="pt",
        )

    batches = Batches(
        corpus,
        training,
        batch_words=recipe.batch_words,
        seed=recipe.seed,
        epochs=recipe.epochs,
        processes=processes.num_processes,
        first=record["first_batch"],
    )
    evaluate = partial(_perplexity, model, tokenizer, split(held_out))
    supervisor = Supervisor(evaluate, deadline, 60 * checkpoint_minutes)
    arguments = _training_arguments(recipe, output, len(batches) // processes.num_processes)
    optimizer = MuonAdamW(model.to(arguments.device), arguments.learning_rate, WEIGHT_DECAY)
    trainer = Trainer(
        model,
        arguments,
        data_collator=collate,
        train_dataset=batches,
        processing_class=tokenizer,
        callbacks=[checkpoints.Completion(), supervisor],
        optimizers=(optimizer, None),
    )
    trainer.remove_callback(PrinterCallback)
    with supervisor.stopping_on_signals():
        trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
        state = trainer.state
        record.update(
            finished=state.global_step >= state.max_steps,
            steps=state.global_step,
            words=state.num_input_tokens_seen,
            words_per_second=round(supervisor.speed),
            next_batch=batches.first + state.global_step * processes.num_processes,
            batches_per_pass=batches.per_pass,
            held_out_perplexity=supervisor.perplexity or evaluate(),
        )
        if processes.is_main_process:
            _save(output, model, tokenizer, record)
    processes.wait_for_everyone()
    return record


def _save(
    output: Path, model: ElmoForLanguageModeling, tokenizer: ElmoTokenizer, record: dict[str, Any]
) -> None:
    line = f"Trained as a language model on {record['words']:,} words."
    origin = derived_from(record["recipe"]["start_from"], line)
    with checkpoints.saving(output, model, tokenizer) as folder:
        results = [("Held-out text", "Perplexity", record["held_out_perplexity"])]
        write_card(folder, model, origin, results)
    checkpoints.write_record(output / RECORD, record)


def _hold_out(
    corpus: Corpus, validation: str | Path | None, encoding: str | None
) -> tuple[np.ndarray, list[str]]:
    """The indices to train on, and the sentences to measure perplexity on."""
    indices = np.arange(len(corpus))
    if validation is not None:
        if not (sentences := list(read_sentences([validation], encoding))):
            raise ValueError(f"{validation} holds no text")
        return indices, sentences
    if len(corpus) < 2:
        raise ValueError("the corpus needs at least two sentences, since one is held out")
    count = min(HELD_OUT_LIMIT, math.ceil(HELD_OUT_SHARE * len(corpus)))
    chosen = np.random.default_rng(0).choice(len(corpus), count, replace=False)
    return np.delete(indices, chosen), [corpus[index] for index in chosen]


def _first_batch(recipe: Recipe, series: dict[str, Any]) -> int:
    """A model that goes on with its own corpus takes up the text where it left off."""
    parent = (
        checkpoints.read_record(resolve(recipe.start_from), RECORD) if recipe.start_from else {}
    )
    return parent.get("next_batch", 0) if parent.get("series") == series else 0


def _require_same_run(earlier: dict[str, Any], now: dict[str, Any], output: Path) -> None:
    before, after = ({**run["recipe"], "processes": run["processes"]} for run in (earlier, now))
    del before["epochs"]  # a run may be made longer or shorter
    checkpoints.require_same(output, before, after)
    if earlier["series"] != now["series"]:
        raise ValueError(
            f"cannot resume {output}: the corpus, or the use of --validation, has changed"
        )


def _training_arguments(recipe: Recipe, output: Path, steps: int) -> TrainingArguments:
    gpu = torch.cuda.is_available()
    rate = CONTINUING_LEARNING_RATE if recipe.start_from else SIZES[recipe.size].learning_rate
    return TrainingArguments(
        str(output),
        max_steps=steps,
        learning_rate=recipe.learning_rate or rate,
        lr_scheduler_type="linear",
        warmup_steps=min(WARMUP_LIMIT, int(WARMUP_SHARE * steps)),
        max_grad_norm=1.0,
        seed=recipe.seed,
        use_cpu=not gpu,
        bf16=gpu and torch.cuda.is_bf16_supported(),
        ddp_find_unused_parameters=False,
        per_device_train_batch_size=1,  # an item of `Batches` is a whole batch
        train_sampling_strategy="sequential",
        remove_unused_columns=False,
        dataloader_pin_memory=gpu,
        include_num_input_tokens_seen="non_padding",
        save_strategy="no",  # `Supervisor` saves by the clock
        save_total_limit=2,
        logging_steps=100,
        disable_tqdm=True,
        report_to="none",
    )


def _perplexity(
    model: ElmoForLanguageModeling, tokenizer: ElmoTokenizer, sentences: list[Sentence]
) -> float:
    """Over both directions, with the sentences shared out among the processes."""
    processes = PartialState()
    share = sentences[processes.process_index :: processes.num_processes]
    totals = np.zeros(2)  # log-probability, predictions
    for result in score(model.eval(), tokenizer, share):
        totals += result.forward.sum() + result.backward.sum(), 2 * len(result.forward)
    model.train()
    log_prob, count = reduce(torch.tensor(totals, device=processes.device), "sum")
    return float((-log_prob / count).exp())

"""A training run from text to a saved language model, on the stock Trainer."""

import math
import time
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from accelerate import PartialState
from accelerate.utils import reduce
from transformers import PrinterCallback, Trainer, TrainingArguments, set_seed

from elmo_hf.io.records import peek
from elmo_hf.io.sources import Source, name_of
from elmo_hf.jobs.scoring.scores import Total, score_sentences
from elmo_hf.model.configuration_elmo import FORMAT_VERSION
from elmo_hf.model.modeling_elmo import ElmoForLanguageModeling
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.published import resolve
from elmo_hf.runtime.batching import Sentence, split_words
from elmo_hf.runtime.devices import choose_device
from elmo_hf.runtime.loading import RECORDS, load_config, load_model
from elmo_hf.sharing.cards import CARD, Result, derived_from, make_card
from elmo_hf.training import checkpoints
from elmo_hf.training.checkpoints import RunRecord
from elmo_hf.training.devices import has_fast_bf16, training_arguments
from elmo_hf.training.optimizer import CONTINUING_RATE, create_optimizer
from elmo_hf.training.progress import without_other_bars
from elmo_hf_settings.options import given, takes, warn_of_no_effect
from elmo_hf_settings.pretraining import RECIPE_OPTIONS, RUN_OPTIONS, Pretraining, PretrainingRun
from elmo_hf_settings.reading import FILE_OPTIONS, ReadOptions

from .batches import Batches
from .corpus import Corpus, as_lines, read_texts
from .sizes import SIZES
from .start import starting_model
from .supervisor import Supervisor

RECORD = RECORDS["pretrain"]
HELD_OUT_SHARE, HELD_OUT_LIMIT = 0.01, 1000  # sentences, when no validation file is given
WARMUP_SHARE, WARMUP_LIMIT = 0.1, 200  # steps
LEARNT = 0.99  # of the starting perplexity


@takes(*RECIPE_OPTIONS, *RUN_OPTIONS, *FILE_OPTIONS)
def pretrain(
    corpus: Source,
    output: str | Path,
    *,
    validation: Source | None = None,
    **options: object,
) -> RunRecord:
    """Train a bidirectional language model on plain text: a new one, or one that goes on.

    Args:
        corpus: Text in any of the forms that `score` takes, with a sentence on each line.
        output: A new or empty folder for the model and its checkpoints.
        validation: Held-out text in any of those forms. By default a sample of the corpus is.

    Returns:
        The run's record, as saved in `pretraining.json`. It has the `starting_perplexity` and the
        last `held_out_perplexity`, the `steps` and `words` done, and whether it `finished`.

    >>> notes = [f"The patient took {n} mg." for n in range(50)]
    >>> record = pretrain(notes, "example-elmo", start_from="bundled", epochs=3)
    >>> record["held_out_perplexity"] < record["starting_perplexity"]
    True
    """
    settings, run_options = given(options, RECIPE_OPTIONS), given(options, RUN_OPTIONS)
    if "start_from" in settings and settings.pop("size", None):
        warn_of_no_effect("size", "on a model that goes on from another")
    reading = ReadOptions(**given(options, FILE_OPTIONS))
    first, sentences = peek(read_texts(corpus, reading), 1)
    if not all(isinstance(sentence, str) for sentence in first):
        settings["pretokenized"] = True
    held_out = None if validation is None else list(as_lines(read_texts(validation, reading)))
    if validation is not None and not held_out:
        raise ValueError(f"{name_of(validation, 'validation')} holds no text")
    lines, run = as_lines(sentences), PretrainingRun(**run_options)
    with checkpoints.running_in(Path(output)):
        record = _train(lines, held_out, Path(output), settings, run)
    before, after = record["starting_perplexity"], record["held_out_perplexity"]
    if before and not after < LEARNT * before and PartialState().is_main_process:
        warnings.warn(
            f"the model in {output} has learnt nothing: its held-out perplexity went from "
            f"{before:.1f} to {after:.1f}. Try more text or epochs, or another learning rate",
            stacklevel=2,
        )
    return record


@without_other_bars()
def _train(
    lines: Iterable[str],
    validation: list[str] | None,
    output: Path,
    settings: RunRecord,
    run: PretrainingRun,
) -> RunRecord:
    deadline = time.monotonic() + 60 * (run.max_minutes or math.inf)
    device = choose_device(run.device)
    processes = PartialState(cpu=device.type == "cpu")
    earlier = checkpoints.earlier_run(output, RECORD, run.resume)
    processes.wait_for_everyone()
    recipe = Pretraining(**{**earlier.get("recipe", {}), **settings})
    checkpoint = checkpoints.last_checkpoint(output)
    if "steps" in earlier and not checkpoint:  # starting afresh would overwrite a trained model
        raise ValueError(f"{output} holds a model but no checkpoint: go on from it with --from")
    if recipe.start_from and not checkpoint:
        load_config(resolve(recipe.start_from))  # refuse a wrong name before reading the corpus

    version = earlier.get("format_version", FORMAT_VERSION)
    # A stopped run of format 1 goes on with its batches, for which only spaces were counted.
    corpus = Corpus(lines, output, splits_unspaced=version > 1 and not recipe.pretokenized)
    training, held_out = _hold_out(corpus, validation)
    # With these alike, two runs go through the same series of batches.
    series = {
        "corpus_sha256": corpus.digest,
        "sentences": len(training),
        "batch_words": recipe.batch_words,
        "seed": recipe.seed,
    }
    record = {
        "format_version": version,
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
        model, tokenizer = starting_model(recipe, corpus, training)
        # A single pass cannot overfit, and dropout would only slow it.
        default_dropout = 0.1 if recipe.epochs > 1 else 0.0
        model.config.lm_dropout = default_dropout if recipe.dropout is None else recipe.dropout

    def split(sentences: Sequence[str]) -> list[Sentence]:
        return [text.split() if recipe.pretokenized else text for text in sentences]

    def collate(items: list[list[str]]) -> dict[str, torch.Tensor]:
        inputs = tokenizer(
            split([*chain(*items)]),
            is_split_into_words=recipe.pretokenized,
            padding=True,
            return_labels=True,
            return_tensors="pt",
        )
        return dict(inputs)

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
    supervisor = Supervisor(evaluate, deadline, 60 * run.checkpoint_minutes)
    arguments = _arguments(recipe, output, device, len(batches) // processes.num_processes)
    optimizer = create_optimizer(model.to(arguments.device), arguments.learning_rate)
    record["starting_perplexity"] = earlier.get("starting_perplexity") if checkpoint else evaluate()
    checkpoints.begin_run(output, RECORD, {**earlier, **record})
    trainer = Trainer(
        model,
        arguments,
        data_collator=collate,
        train_dataset=batches,
        processing_class=tokenizer,
        callbacks=[supervisor],
        optimizers=(optimizer, None),
    )
    trainer.remove_callback(PrinterCallback)
    trainer.model_accepts_loss_kwargs = False  # each step is one batch, whose mean is the loss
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
    output: Path, model: ElmoForLanguageModeling, tokenizer: ElmoTokenizer, record: RunRecord
) -> None:
    line = f"Trained as a language model on {record['words']:,} words."
    parent = record["recipe"]["start_from"]
    origin = derived_from(parent and resolve(parent), line)
    with checkpoints.saving(output, model, tokenizer) as folder:
        result = Result("Held-out text", "Perplexity", record["held_out_perplexity"])
        make_card(model, origin, [result]).save(folder / CARD)
    checkpoints.write_record(output / RECORD, record)


def _hold_out(corpus: Corpus, validation: list[str] | None) -> tuple[np.ndarray, list[str]]:
    """The indices to train on, and the sentences to measure perplexity on."""
    indices = np.arange(len(corpus))
    if validation is not None:
        return indices, validation
    if len(corpus) < 2:
        raise ValueError("the corpus needs at least two sentences, since one is held out")
    count = min(HELD_OUT_LIMIT, math.ceil(HELD_OUT_SHARE * len(corpus)))
    chosen = np.random.default_rng(0).choice(len(corpus), count, replace=False)
    return np.delete(indices, chosen), [corpus[index] for index in chosen]


def _first_batch(recipe: Pretraining, series: RunRecord) -> int:
    """A model that goes on with its own corpus takes up the text where it left off."""
    parent = (
        checkpoints.read_record(resolve(recipe.start_from), RECORD) if recipe.start_from else {}
    )
    return parent.get("next_batch", 0) if parent.get("series") == series else 0


def _require_same_run(earlier: RunRecord, now: RunRecord, output: Path) -> None:
    before, after = ({**run["recipe"], "processes": run["processes"]} for run in (earlier, now))
    del before["epochs"]  # a run may be made longer or shorter
    checkpoints.require_same(output, before, after)
    if earlier["series"] != now["series"]:
        raise ValueError(
            f"cannot resume {output}: the corpus, or the use of --validation, has changed"
        )


def _arguments(
    recipe: Pretraining, output: Path, device: torch.device, steps: int
) -> TrainingArguments:
    rate = CONTINUING_RATE if recipe.start_from else SIZES[recipe.size].learning_rate
    return training_arguments(
        output,
        device,
        max_steps=steps,
        learning_rate=recipe.learning_rate or rate,
        warmup_steps=min(WARMUP_LIMIT, int(WARMUP_SHARE * steps)),
        max_grad_norm=1.0,
        seed=recipe.seed,
        bf16=has_fast_bf16(device),
        per_device_train_batch_size=1,  # an item of `Batches` is a whole batch
        train_sampling_strategy="sequential",
        include_num_input_tokens_seen="non_padding",
        save_strategy="no",  # `Supervisor` saves by the clock
        save_total_limit=2,
        logging_steps=100,
    )


def _perplexity(
    model: ElmoForLanguageModeling, tokenizer: ElmoTokenizer, sentences: list[Sentence]
) -> float:
    """Over both directions, with the sentences shared out among the processes."""
    processes = PartialState()
    share = sentences[processes.process_index :: processes.num_processes]
    total = Total()
    for result in score_sentences(
        model.eval(), tokenizer, split_words(share, tokenizer), spelled=False
    ):
        total.add(result)
    model.train()
    sums = torch.tensor([total.log_prob, total.predictions], device=processes.device)
    log_prob, count = reduce(sums, "sum")
    return float((-log_prob / count).exp())

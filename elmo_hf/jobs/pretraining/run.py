"""A run trains a language model on the stock `Trainer`, and saves it with its card."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from accelerate import PartialState
from transformers import PrinterCallback, Trainer, TrainingArguments, set_seed

from elmo_hf.io.records import peek
from elmo_hf.model.configuration_elmo import FORMAT_VERSION
from elmo_hf.model.modeling_elmo import ElmoForLanguageModeling
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.batching import Sentence
from elmo_hf.runtime.devices import choose_device, explaining_gpu_failures
from elmo_hf.runtime.loading import load_model
from elmo_hf.sharing.cards import CARD, Origin, Result, make_card
from elmo_hf.training import checkpoints
from elmo_hf.training.checkpoints import RunRecord
from elmo_hf.training.devices import has_fast_bf16, training_arguments
from elmo_hf.training.optimizer import CONTINUING_RATE, create_optimizer
from elmo_hf.training.progress import without_other_bars
from elmo_hf_settings.pretraining import PretrainingRun

from .batches import Batches
from .corpus import Corpus, as_lines, hold_out, require_words
from .extension import extend_softmax
from .frequencies import bias_corrections
from .perplexity import measure
from .record import PARENT_PATH, RECORD, choose_recipe, new_record, require_same_run
from .sizes import SIZES, size_of
from .start import starting_model
from .supervisor import Supervisor
from .vocabulary import count_words, is_new_language

LANGUAGE_SAMPLE, FREQUENCY_SAMPLE, SPLIT_SAMPLE = 2000, 100, 100  # sentences
WARMUP_SHARE, WARMUP_LIMIT = 0.1, 200  # steps
VOCABULARY_NOTICE = (
    "Its vocabulary holds the words of its training text, which anyone can read in the "
    "tokenizer's files."
)
LEFT_OUT_NOTICE = "This text's e-mail and web addresses and long numbers were left out of it."


class Run:
    """A run reads the corpus when it is made, and checks it against a stopped run's record."""

    def __init__(
        self,
        sentences: Iterable[Sentence],
        validation: list[str] | None,
        output: Path,
        earlier: RunRecord,
        recipe_options: RunRecord,
        run_options: PretrainingRun,
    ) -> None:
        self.output, self.earlier, self.run_options = output, earlier, run_options
        self.deadline = time.monotonic() + 60 * (run_options.max_minutes or math.inf)
        self.device = choose_device(run_options.device)
        PartialState(cpu=self.device.type == "cpu").wait_for_everyone()
        self.recipe = recipe = choose_recipe(recipe_options, earlier, output)
        if recipe.split is None and not earlier:
            first, sentences = peek(sentences, SPLIT_SAMPLE)
            require_words(first)
        lines = as_lines(sentences, recipe.split)
        validation = validation and list(as_lines(validation, recipe.split))

        version = earlier.get("format_version", FORMAT_VERSION)
        # A stopped run of format 1 goes on with its batches, for which only spaces were counted.
        self.corpus = Corpus(lines, output, splits_unspaced=version > 1 and not recipe.pretokenized)
        self.training, held_out = hold_out(self.corpus, validation)
        self.held_out = _as_sentences(held_out, recipe.pretokenized)
        series = {
            "corpus_sha256": self.corpus.digest,
            "sentences": len(self.training),
            "batch_words": recipe.batch_words,
            "seed": recipe.seed,
        }
        self.record = new_record(recipe, series, version, earlier)
        if earlier:
            require_same_run(earlier, self.record, output)

    @explaining_gpu_failures()
    @without_other_bars()
    def train_and_save(self) -> RunRecord:
        """Train until the end, the deadline or a signal. Save the model, and return the record."""
        set_seed(self.recipe.seed)
        checkpoint = checkpoints.last_checkpoint(self.output)
        model, tokenizer = self._resumed_model(checkpoint) if checkpoint else self._first_model()
        checkpoints.begin_run(self.output, RECORD, {**self.earlier, **self.record})
        processes = PartialState()
        if self.recipe.start_from and not checkpoint and processes.is_main_process:
            (self.output / PARENT_PATH).write_text(self.recipe.start_from, encoding="utf-8")

        batches = self._batches()
        evaluate = partial(measure, model, tokenizer, self.held_out)
        supervisor = Supervisor(evaluate, self.deadline, 60 * self.run_options.checkpoint_minutes)
        trainer = self._trainer(model, tokenizer, batches, supervisor)
        with supervisor.stopping_on_signals():
            trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
            state, held_out = trainer.state, supervisor.held_out or evaluate()
            self.record.update(
                finished=state.global_step >= state.max_steps,
                steps=state.global_step,
                words=state.num_input_tokens_seen,
                words_per_second=round(supervisor.speed),
                next_batch=batches.first + state.global_step * processes.num_processes,
                batches_per_pass=batches.per_pass,
                held_out_perplexity=held_out.perplexity,
                bilm_tf_perplexity=held_out.bilm_tf_perplexity,
                unknown_share=held_out.unknown / max(1, held_out.words),
            )
            if processes.is_main_process:
                self._save(model, tokenizer)
        processes.wait_for_everyone()
        return self.record

    def _first_model(self) -> tuple[ElmoForLanguageModeling, ElmoTokenizer]:
        """Make the model that the first step trains. Record its perplexity and learning rate."""
        recipe, sentences = self.recipe, self.corpus.sentences(self.training)
        start = starting_model(recipe, sentences, self._sample(LANGUAGE_SAMPLE))
        model, tokenizer = start.model.to(self.device), start.tokenizer
        before = after = measure(model, tokenizer, self.held_out).perplexity
        has_much_to_learn = start.has_a_new_softmax
        knows_the_corpus = self.record["first_batch"] > 0
        if start.inherits_vocabulary and (recipe.vocab_size or not knows_the_corpus):
            splitter = None if recipe.pretokenized else tokenizer
            counts = count_words(self.corpus.sentences(self.training), splitter)
            has_much_to_learn |= is_new_language(counts, tokenizer)
            model, tokenizer = self._adapt_softmax(model, tokenizer, counts)
            after = measure(model.to(self.device), tokenizer, self.held_out).perplexity

        rate = size_of(model.config).learning_rate if has_much_to_learn else CONTINUING_RATE
        self.record.update(
            learning_rate=recipe.learning_rate or rate,
            starting_perplexity=before,
            first_step_perplexity=after,
        )
        return model, tokenizer

    def _adapt_softmax(
        self, model: ElmoForLanguageModeling, tokenizer: ElmoTokenizer, counts: Counter[str]
    ) -> tuple[ElmoForLanguageModeling, ElmoTokenizer]:
        """Fit a trained softmax to the corpus's frequencies, and then add the corpus's words."""
        recipe = self.recipe
        sample = _as_sentences(self._sample(FREQUENCY_SAMPLE), recipe.pretokenized)
        corrections = bias_corrections(model, tokenizer, counts, len(self.training), sample)
        if recipe.learning_rate:  # a low one asks for a model that stays close to its parent
            corrections *= min(1, recipe.learning_rate / CONTINUING_RATE)
        with torch.no_grad():
            model.cpu().softmax.bias.add_(corrections)
        limit = SIZES[recipe.size].vocab_size
        return extend_softmax(model, tokenizer, counts, recipe.vocab_size, limit)

    def _sample(self, count: int) -> list[str]:
        """Take about `count` training sentences, evenly spaced through the corpus."""
        stride = max(1, len(self.training) // count)
        return list(self.corpus.sentences(self.training[::stride]))

    def _resumed_model(self, checkpoint: Path) -> tuple[ElmoForLanguageModeling, ElmoTokenizer]:
        # An earlier release recorded only a starting perplexity, which is not comparable.
        is_comparable = self.earlier.get("first_step_perplexity") is not None
        for key in ("learning_rate", "starting_perplexity", "first_step_perplexity"):
            self.record[key] = self.earlier[key] if is_comparable else None
        return load_model(ElmoForLanguageModeling, checkpoint)

    def _batches(self) -> Batches:
        return Batches(
            self.corpus,
            self.training,
            batch_words=self.recipe.batch_words,
            seed=self.recipe.seed,
            epochs=self.recipe.epochs,
            processes=self.record["processes"],
            first=self.record["first_batch"],
        )

    def _trainer(
        self,
        model: ElmoForLanguageModeling,
        tokenizer: ElmoTokenizer,
        batches: Batches,
        supervisor: Supervisor,
    ) -> Trainer:
        arguments = self._arguments(steps=len(batches) // self.record["processes"])
        # A resumed run takes its rates from the checkpoint.
        optimizer = create_optimizer(model.to(arguments.device), self.record["learning_rate"])
        trainer = Trainer(
            model,
            arguments,
            data_collator=partial(_collate, tokenizer, self.recipe.pretokenized),
            train_dataset=batches,
            processing_class=tokenizer,
            callbacks=[supervisor],
            optimizers=(optimizer, None),
        )
        trainer.remove_callback(PrinterCallback)
        trainer.model_accepts_loss_kwargs = False  # each step is one batch, whose mean is the loss
        return trainer

    def _arguments(self, steps: int) -> TrainingArguments:
        return training_arguments(
            self.output,
            self.device,
            max_steps=steps,
            warmup_steps=min(WARMUP_LIMIT, int(WARMUP_SHARE * steps)),
            max_grad_norm=1.0,
            seed=self.recipe.seed,
            bf16=has_fast_bf16(self.device),
            per_device_train_batch_size=1,  # an item of `Batches` is a whole batch
            train_sampling_strategy="sequential",
            include_num_input_tokens_seen="non_padding",
            save_strategy="no",  # `Supervisor` saves by the clock
            save_total_limit=2,
            logging_steps=100,
        )

    def _save(self, model: ElmoForLanguageModeling, tokenizer: ElmoTokenizer) -> None:
        record = self.record
        lines = [f"Trained as a language model on {record['words']:,} words.", VOCABULARY_NOTICE]
        if record["first_step_perplexity"] is not None:  # or an earlier release chose the words
            lines.append(LEFT_OUT_NOTICE)
        inherited = Origin(**record["origin"])
        origin = replace(inherited, lines=[*lines, *inherited.lines])
        result = Result("Held-out text", "Perplexity", record["held_out_perplexity"])
        with checkpoints.saving(self.output, model, tokenizer) as folder:
            make_card(model, origin, [result]).save(folder / CARD)
        checkpoints.write_record(self.output / RECORD, record)
        (self.output / PARENT_PATH).unlink(missing_ok=True)


def _as_sentences(lines: Sequence[str], pretokenized: bool) -> list[Sentence]:
    return [line.split() if pretokenized else line for line in lines]


def _collate(
    tokenizer: ElmoTokenizer, pretokenized: bool, items: list[list[str]]
) -> dict[str, torch.Tensor]:
    [lines] = items
    inputs = tokenizer(
        _as_sentences(lines, pretokenized),
        is_split_into_words=pretokenized,
        padding=True,
        return_labels=True,
        return_tensors="pt",
    )
    return dict(inputs)

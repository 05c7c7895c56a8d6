"""A run goes from a starting model, or from its last checkpoint, to a saved model."""

import math
from dataclasses import dataclass
from pathlib import Path

from accelerate import PartialState
from transformers import set_seed

from elmo_hf.model.head_options import LINEAR
from elmo_hf.runtime.devices import choose_device, explaining_gpu_failures
from elmo_hf.runtime.loading import RECORDS, load_model
from elmo_hf.sharing.cards import CARD, Result, derived_from, make_card
from elmo_hf.sharing.pictures import can_plot, plot_training, save_figure
from elmo_hf.tasks import AnyData, AnyTask
from elmo_hf.tasks.runner import Runner
from elmo_hf.training import checkpoints, loop
from elmo_hf.training.checkpoints import RunRecord
from elmo_hf.training.layer_cache import LayerCache
from elmo_hf.training.progress import without_other_bars
from elmo_hf.training.state import History
from elmo_hf_settings.finetuning import Finetuning, FinetuningRun

from .splits import HELD_OUT_LIMIT
from .start import Start, with_a_new_head, with_its_head
from .training_data import TaskTrainingData

RECORD, PICTURE = RECORDS["finetune"], "training.png"
MIN_EVIDENCE = 100  # with fewer trials, a score is too noisy to choose the best epoch
MIN_STEPS, MAX_EPOCHS = 600, 40
MIN_BATCH_SIZE, MIN_STEPS_AN_EPOCH = 8, 25
MAX_RATE_FACTOR = 4
MAX_EXTRA_WORDS = 1_000_000  # in all the epochs of a classifier that gets more than the usual ones
MAX_FILE_NAMES = 3  # on a card


def default_epochs(items: int, batch_size: int, usual: int = 10) -> int:
    """Return the usual number of epochs, or more if few items would make too few steps."""
    return min(max(usual, math.ceil(MIN_STEPS / math.ceil(items / batch_size))), MAX_EPOCHS)


def default_batch_size(items: int, usual: int) -> int:
    """Return the usual batch size, or less if an epoch would have only a few steps."""
    return min(usual, max(MIN_BATCH_SIZE, items // MIN_STEPS_AN_EPOCH))


def default_rate(steps: int, usual: float) -> float:
    """Return the usual learning rate, or more if there are too few steps to get far at it."""
    return usual * min(MAX_RATE_FACTOR, max(1, math.sqrt(MIN_STEPS / steps)))


@dataclass(frozen=True)
class Run:
    """A run trains one model in one folder. With a teacher, `finetune` makes two runs."""

    task: AnyTask
    recipe: Finetuning
    run_options: FinetuningRun
    base: str | Path  # the model that it starts from
    keeps_head: bool  # whether it goes on from that model's head, or makes a new one
    word_style: str  # in which the model is to split raw text
    data: AnyData  # all the given examples, which decide the labels and the table of words
    train: AnyData
    dev: AnyData
    output: Path
    origin: str | Path  # the model that the user gave, which the card names
    history: tuple[str, ...] = ()  # lines for the card, on what else went into the model
    is_last: bool = True  # if not, the next run is scored on the same development data

    @explaining_gpu_failures()
    @without_other_bars()
    def train_and_save(self, record: RunRecord) -> None:
        """Train and save the model, and add the results to `record`."""
        device = choose_device(self.run_options.device)
        processes = PartialState(cpu=device.type == "cpu")
        set_seed(self.recipe.seed)
        model, tokenizer = self._starting_model()
        runner = Runner(model.to(device), tokenizer)
        data = TaskTrainingData(self.task, runner, self.train, self.dev)
        evidence = self.task.evidence([x.target for x in self.dev.examples], model.config)
        plan = self._plan(data, evidence)
        record.update(
            measure=plan.measure, measure_name=plan.measure_name, learning_rate=plan.learning_rate
        )
        checkpoints.begin_run(self.output, RECORD, record)
        runner.cache = self._layer_cache(data)
        if not checkpoints.last_checkpoint(self.output):
            self.task.fit(runner, data.items)

        history, epoch = loop.train(model, tokenizer, data, self.recipe, plan, self.output)
        self.task.finish(model.eval(), self.train)
        self.task.tune(runner, self.dev.examples)
        if evidence >= MIN_EVIDENCE:
            record["temperature"] = self.task.calibrate(runner, self.dev.examples)
        record |= self._results(data, history, plan, evidence) | {"epoch": epoch}
        if self.is_last and self.dev.is_sample and len(self.dev.examples) < HELD_OUT_LIMIT:
            self.task.refit(runner, [*self.train.examples, *self.dev.examples])
        model.set_gain(LINEAR.head_gain)  # so that a script for BERT can go on training it
        processes.wait_for_everyone()  # saving deletes the checkpoints, which the others read
        if processes.is_main_process:
            self._save(runner, record)
        processes.wait_for_everyone()

    def _starting_model(self) -> Start:
        if checkpoint := checkpoints.last_checkpoint(self.output):
            return load_model(self.task.predictor.model_class, checkpoint)
        start = with_its_head if self.keeps_head else with_a_new_head
        model, tokenizer = start(self.task, self.recipe, self.base, self.data, self.train)
        tokenizer.set_word_style(self.word_style)
        return model, tokenizer

    def _layer_cache(self, data: TaskTrainingData) -> LayerCache | None:
        """Return a cache of the biLM's layers, or None if they can change during training."""
        model, tokenizer = data.runner.model, data.runner.tokenizer
        config = model.config
        if not config.use_elmo or not config.freeze_bilm or config.passage_carries_state:
            return None
        cache = LayerCache(model.elmo, tokenizer, self.run_options.cache_mb * 2**20, self.output)
        cache.add((words for item in data.items for words in item.texts), shows_progress=True)
        return cache

    def _plan(self, data: TaskTrainingData, evidence: float) -> loop.Plan:
        items, measure = len(data.items), self.task.measure(data.runner.model.config)
        batch_size = self.recipe.batch_size or default_batch_size(items, self.task.entry.batch_size)
        epochs = default_epochs(items, batch_size, self.task.entry.epochs)
        if self.recipe.head == "ensemble":  # long texts are slow to read, and suit its bag best
            affordable = MAX_EXTRA_WORDS // max(1, sum(data.lengths()))
            epochs = min(epochs, max(self.task.entry.epochs, affordable))
        epochs = self.recipe.epochs or epochs
        steps = epochs * math.ceil(items / batch_size)
        rate = self.recipe.learning_rate or default_rate(steps, self.task.entry.learning_rate)
        key, name = measure
        if checkpoint := checkpoints.last_checkpoint(self.output):
            history = History.read(checkpoint)
            if history.log and not history.scores(key):  # format 1 chose another measure
                key = name = self.task.curves[0]
        return loop.Plan(epochs, batch_size, rate, key, name, keeps_best=evidence >= MIN_EVIDENCE)

    def _results(
        self, data: TaskTrainingData, history: History, plan: loop.Plan, evidence: float
    ) -> RunRecord:
        model = data.runner.model
        scores = {key: x for key, x in data.all_scores().items() if isinstance(x, float)}
        curves = {f"{key}_by_epoch": history.scores(key) for key in scores}
        mix = model.elmo.scalar_mix
        reads_the_mix = model.config.use_elmo and model.config.head != "pooler"
        return {
            **scores,
            **{key: values for key, values in curves.items() if values},
            "interval": list(self.task.interval(scores[plan.measure], evidence, model.config)),
            "dev_chose_the_epoch": plan.keeps_best,
            "loss_by_epoch": history.losses(),
            "layer_weights": mix.shares().tolist() if reads_the_mix else [],
            "gamma": mix.scale().item(),
        }

    def _save(self, runner: Runner, record: RunRecord) -> None:
        key, name = record["measure"], record["measure_name"]
        trained_on = f"{len(self.train.examples):,} examples of {_name_for_a_card(self.train)}"
        origin = derived_from(self.origin, *self.history, f"Fine-tuned on {trained_on}.")
        role = ", which chose the epoch" if record["dev_chose_the_epoch"] else ""
        low, high = record["interval"]
        result = Result(_name_for_a_card(self.dev) + role, name, record[key], (low, high))
        with checkpoints.saving(self.output, runner.model, runner.tokenizer) as folder:
            if can_plot():
                figure = plot_training(record["layer_weights"], record[f"{key}_by_epoch"], name)
                save_figure(figure, folder / PICTURE)
            card = make_card(runner.model, origin, [result], PICTURE if can_plot() else None)
            card.save(folder / CARD)
        checkpoints.write_record(self.output / RECORD, record)
        checkpoints.discard_all(self.output)


def _name_for_a_card(data: AnyData) -> str:
    """Name data by their files, without the folders of the trainer's machine."""
    if not data.files:
        return data.name
    names = [path.name or path.resolve().name for path in data.files]  # "." has no name
    if len(names) > MAX_FILE_NAMES:
        names = [names[0], f"{len(names) - 1:,} more files"]
    listed = " and ".join(names)
    return f"a sample of {listed}" if data.is_sample else listed

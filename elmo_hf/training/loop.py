"""The one fine-tuning loop, on the stock Trainer. It knows no task."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainerState

from elmo_hf.model.modeling_elmo import ElmoTaskModel
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf_settings.finetuning import Finetuning

from . import checkpoints
from .callbacks import EpochReport, Patience
from .devices import training_arguments
from .optimizer import create_optimizer

MAX_GRADIENT_NORM = 5.0
CHECKPOINT_STEPS = 2000  # within an epoch that has more


class Part(Protocol):
    """Some of a step's items, which go through the model together."""

    def loss(self, model: nn.Module) -> Tensor:
        """Their share of the step's."""


class Course(Protocol):
    """What is to be learnt: items that the loop knows by their numbers."""

    def sizes(self) -> list[int]: ...

    def parts(self, indices: Sequence[int]) -> Sequence[Part]: ...

    def scores(self) -> dict[str, float]:
        """Of the model as it is, on the development data."""


class Plan(NamedTuple):
    epochs: int
    batch_size: int
    rate: float
    measure: str  # the key of the score that is reported
    measure_name: str
    chooses: bool  # whether that score picks the epoch. Otherwise the last is kept


def train(
    model: ElmoTaskModel,
    tokenizer: ElmoTokenizer,
    course: Course,
    recipe: Finetuning,
    plan: Plan,
    output: Path,
) -> TrainerState:
    """Go on from the last checkpoint in `output`, if there is one."""
    arguments = training_arguments(
        output,
        model.device,
        num_train_epochs=plan.epochs,
        per_device_train_batch_size=plan.batch_size,
        train_sampling_strategy="group_by_length",
        max_grad_norm=MAX_GRADIENT_NORM,
        seed=recipe.seed,
        eval_strategy="epoch",
        logging_strategy="epoch",
        save_strategy="epoch",
        save_total_limit=3,
        load_best_model_at_end=plan.chooses,
        metric_for_best_model=plan.measure if plan.chooses else None,
    )
    callbacks: list[TrainerCallback] = [checkpoints.Completion()]
    if plan.chooses:
        callbacks.append(Patience(plan.measure, recipe.patience))
    callbacks += [checkpoints.Every(CHECKPOINT_STEPS), EpochReport(plan.measure, plan.measure_name)]
    # The sampler groups items by the length of their `input_ids`.
    items = [{"index": i, "input_ids": range(size)} for i, size in enumerate(course.sizes())]
    trainer = _CourseTrainer(
        model,
        arguments,
        data_collator=lambda batch: {"indices": [item["index"] for item in batch]},
        train_dataset=items,
        eval_dataset=items,  # Trainer asks for one, and `evaluate` does not read it
        processing_class=tokenizer,
        callbacks=callbacks,
        optimizers=(create_optimizer(model, plan.rate, recipe.bilm_learning_rate), None),
    )
    trainer.course = course
    trainer.remove_callback(PrinterCallback)
    checkpoint = checkpoints.last_checkpoint(output)
    trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
    return trainer.state


class _CourseTrainer(Trainer):
    course: Course

    def training_step(self, model: nn.Module, inputs: dict[str, Any], *_: object) -> Tensor:
        parts = self.course.parts(inputs["indices"])
        total = torch.zeros((), device=self.args.device)
        for part in parts:
            # Several processes must exchange gradients once, however many parts each has.
            with nullcontext() if part is parts[-1] else self.accelerator.no_sync(model):
                total += super().training_step(model, {"part": part})
        return total

    def compute_loss(  # type: ignore[override]
        self, model: nn.Module, inputs: dict[str, Part], *_: object, **__: object
    ) -> Tensor:
        return inputs["part"].loss(model)

    def evaluate(self, *_: object, **__: object) -> dict[str, float]:
        metrics = {f"eval_{key}": value for key, value in self.course.scores().items()}
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(
            self.args, self.state, self.control, metrics
        )
        return metrics

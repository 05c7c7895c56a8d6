"""This module holds the one fine-tuning loop, which knows no task."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

import torch
from accelerate import PartialState
from accelerate.data_loader import prepare_data_loader
from accelerate.utils import broadcast_object_list, reduce
from torch import Tensor, nn
from torch.utils.data import DataLoader
from transformers import get_linear_schedule_with_warmup, set_seed
from transformers.trainer_pt_utils import LengthGroupedSampler

from elmo_hf.model.modeling_elmo import ElmoTaskModel
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.loading import load_model
from elmo_hf_settings.finetuning import Finetuning

from . import checkpoints
from .devices import warn_of_idle_gpus
from .optimizer import create_optimizer
from .progress import EpochReport
from .state import History, TrainingState

MAX_GRADIENT_NORM = 5.0
CHECKPOINT_STEPS = 2000  # within an epoch that has more

Item = TypeVar("Item")


class TrainingData(Protocol[Item]):
    """The loop sees a task as items to train on, their loss, and scores on development data."""

    items: list[Item]

    def lengths(self) -> list[int]:
        """Count each item's words, so that items of similar length can share a batch."""

    def losses(self, batch: Sequence[Item]) -> Iterator[Tensor]:
        """Yield the loss of a batch in parts that add up, each of which fits in memory."""

    def scores(self) -> dict[str, float]:
        """Score the model, as it is now, on the development data."""


class Plan(NamedTuple):
    epochs: int
    batch_size: int
    learning_rate: float
    measure: str  # the key of the score that is reported
    measure_name: str
    keeps_best: bool  # whether that score picks the epoch. Otherwise the last is kept


def train(
    model: ElmoTaskModel,
    tokenizer: ElmoTokenizer,
    data: TrainingData[Item],
    recipe: Finetuning,
    plan: Plan,
    output: Path,
) -> tuple[History, int]:
    """Train the model, from the last checkpoint in `output` if there is one.

    Return the run's history, and the epoch whose weights the model is left with.
    """
    warn_of_idle_gpus(model.device)
    loader = _loader(data, plan.batch_size)
    steps = plan.epochs * len(loader)
    optimizer = create_optimizer(model, plan.learning_rate, recipe.bilm_learning_rate)
    schedule = get_linear_schedule_with_warmup(optimizer, 0, steps)
    state = TrainingState(model, tokenizer, optimizer, schedule)
    set_seed(recipe.seed)
    if checkpoint := checkpoints.last_checkpoint(output):
        state.restore(checkpoint)

    history = state.history
    with EpochReport(steps, history.step) as report:
        while history.step < steps and not _has_stalled(history, plan, recipe.patience):
            model.train()
            for batch in _rest_of_the_epoch(loader, state):
                history.add_step(_take_step(state, data.losses(batch)))
                report.on_step_end()
                step_in_epoch = history.step % len(loader)
                if step_in_epoch > 0 and step_in_epoch % CHECKPOINT_STEPS == 0:
                    _save_checkpoint(state, plan, output)
            scores = data.scores()
            history.add_epoch(scores)
            _save_checkpoint(state, plan, output)
            report.on_epoch_end(len(history.losses()), plan.measure_name, scores[plan.measure])

    best = _best_checkpoint(history, plan, output)
    if best is None:
        return history, len(history.losses())
    best_model, _ = load_model(type(model), best)
    model.load_state_dict(best_model.state_dict())
    return history, history.best_epoch(plan.measure)


def _loader(data: TrainingData[Item], batch_size: int) -> DataLoader[Item]:
    """Make a loader of this process's share of the batches. A batch is a list of items."""
    sampler = LengthGroupedSampler(batch_size, lengths=data.lengths())
    loader = DataLoader(data.items, batch_size, sampler=sampler, collate_fn=list)  # type: ignore[arg-type,var-annotated]
    return prepare_data_loader(loader)


def _rest_of_the_epoch(loader: DataLoader[Item], state: TrainingState) -> list[list[Item]]:
    """Shuffle the items into batches, and return those that the epoch has yet to train on."""
    done = state.history.step % len(loader)
    if done == 0:
        # Processes must shuffle alike, and dropout has moved their generators apart.
        [state.shuffle_state] = broadcast_object_list([torch.get_rng_state()])
        torch.set_rng_state(state.shuffle_state)
        return list(loader)
    with torch.random.fork_rng(devices=[]):  # a run that stopped midway repeats its shuffle
        torch.set_rng_state(state.shuffle_state)
        return list(loader)[done:]


def _take_step(state: TrainingState, losses: Iterator[Tensor]) -> float:
    """Update the weights, and return the batch's loss as a mean over the processes."""
    total = torch.zeros((), device=state.model.device)
    for loss in losses:
        loss.backward()
        total += loss.detach()
    if PartialState().num_processes > 1:
        total = reduce(total, "mean")
        _average_gradients(state.model)
    nn.utils.clip_grad_norm_(state.model.parameters(), MAX_GRADIENT_NORM)
    state.optimizer.step()
    state.schedule.step()
    state.model.zero_grad()
    return total.item()


def _average_gradients(model: nn.Module) -> None:
    """Exchange gradients once a step, however many parts each process's batch has had."""
    for weight in model.parameters():
        if weight.requires_grad:
            gradient = torch.zeros_like(weight) if weight.grad is None else weight.grad
            weight.grad = reduce(gradient, "mean")


def _has_stalled(history: History, plan: Plan, patience: int) -> bool:
    """Tell whether the best score is `patience` epochs old. A score of 0 never stops a run."""
    scores = history.scores(plan.measure)
    if not plan.keeps_best or max(scores, default=0) <= 0:
        return False
    return len(scores) - history.best_epoch(plan.measure) >= patience


def _best_checkpoint(history: History, plan: Plan, output: Path) -> Path | None:
    """Find the checkpoint of the best epoch, if it is wanted and nobody has deleted it."""
    if not plan.keeps_best or not history.scores(plan.measure):
        return None
    best = checkpoints.checkpoint_at(output, history.best_step(plan.measure))
    return best if best.exists() else None


def _save_checkpoint(state: TrainingState, plan: Plan, output: Path) -> None:
    """Save the run as it stands, and delete every earlier checkpoint except the best."""
    checkpoint = checkpoints.checkpoint_at(output, state.history.step)
    state.save(checkpoint)
    checkpoints.mark_complete(checkpoint)
    if PartialState().is_main_process:
        best = _best_checkpoint(state.history, plan, output)
        checkpoints.discard_all(output, keep=[checkpoint, best])

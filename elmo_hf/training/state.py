"""This module saves and restores the state of a fine-tuning run.

A checkpoint has the files and keys of one of `Trainer`'s, which earlier releases wrote.
"""

from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import torch
from accelerate import PartialState
from torch import Tensor
from torch.optim.lr_scheduler import LRScheduler
from transformers import PreTrainedModel
from transformers.trainer_pt_utils import safe_globals

from elmo_hf.model.tokenization_elmo import ElmoTokenizer

from .checkpoints import RunRecord, read_record, write_record

HISTORY, OPTIMIZER, SCHEDULE = "trainer_state.json", "optimizer.pt", "scheduler.pt"


@dataclass
class History:
    """A history counts the steps of a run, and logs the loss and the scores of each epoch."""

    step: int = 0
    log: list[dict[str, float]] = field(default_factory=list)
    step_losses: list[float] = field(default_factory=list)  # of the epoch that is under way

    @classmethod
    def read(cls, checkpoint: Path) -> "History":
        saved = read_record(checkpoint, HISTORY)
        return cls(saved["global_step"], saved["log_history"], saved.get("step_losses", []))

    def write(self, checkpoint: Path) -> None:
        saved = {"global_step": self.step, "log_history": self.log, "step_losses": self.step_losses}
        write_record(checkpoint / HISTORY, saved)

    def add_step(self, loss: float) -> None:
        self.step += 1
        self.step_losses.append(loss)

    def add_epoch(self, scores: dict[str, float]) -> None:
        named = {f"eval_{key}": score for key, score in scores.items()}
        self.log.append({"step": self.step, "loss": fmean(self.step_losses), **named})
        self.step_losses = []

    def losses(self) -> list[float]:
        return [entry["loss"] for entry in self.log if "loss" in entry]

    def scores(self, key: str) -> list[float]:
        return [entry[f"eval_{key}"] for entry in self.log if f"eval_{key}" in entry]

    def best_epoch(self, key: str) -> int:
        """Return the first epoch with the highest score, counted from 1."""
        scores = self.scores(key)
        return scores.index(max(scores)) + 1

    def best_step(self, key: str) -> int:
        """Return the step at which the best epoch ended."""
        ends = [int(entry["step"]) for entry in self.log if f"eval_{key}" in entry]
        return ends[self.best_epoch(key) - 1]


@dataclass
class TrainingState:
    """A state holds all that a stopped run needs to go on as if it had never stopped."""

    model: PreTrainedModel
    tokenizer: ElmoTokenizer
    optimizer: torch.optim.Optimizer
    schedule: LRScheduler
    history: History = field(default_factory=History)
    shuffle_state: Tensor = field(default_factory=torch.get_rng_state)  # at the epoch's start

    def save(self, checkpoint: Path) -> None:
        """Write a checkpoint. Every process must call this, since each has its own generators."""
        checkpoint.mkdir(exist_ok=True)
        if PartialState().is_main_process:
            self.model.save_pretrained(checkpoint)
            self.tokenizer.save_pretrained(checkpoint)
            torch.save(self.optimizer.state_dict(), checkpoint / OPTIMIZER)
            torch.save(self.schedule.state_dict(), checkpoint / SCHEDULE)
            self.history.write(checkpoint)
        generators = {"cpu": torch.get_rng_state(), "shuffle": self.shuffle_state}
        if self.model.device.type == "cuda":
            generators["cuda"] = torch.cuda.get_rng_state(self.model.device)
        torch.save(generators, _generators_file(checkpoint))

    def restore(self, checkpoint: Path) -> None:
        """Read all of a checkpoint except the model, which the caller has loaded from it."""
        if not _generators_file(checkpoint).exists():
            raise ValueError(
                f"cannot resume {checkpoint.parent}: it was run with another number of processes"
            )
        self.history = History.read(checkpoint)
        self.optimizer.load_state_dict(_load(checkpoint / OPTIMIZER))
        self.schedule.load_state_dict(_load(checkpoint / SCHEDULE))
        generators = _load(_generators_file(checkpoint))
        self.shuffle_state = generators.get("shuffle", self.shuffle_state)
        torch.set_rng_state(generators["cpu"])
        if self.model.device.type == "cuda" and isinstance(generators.get("cuda"), Tensor):
            torch.cuda.set_rng_state(generators["cuda"], self.model.device)


def _generators_file(checkpoint: Path) -> Path:
    processes = PartialState()
    suffix = f"_{processes.process_index}" if processes.num_processes > 1 else ""
    return checkpoint / f"rng_state{suffix}.pth"


def _load(path: Path) -> RunRecord:
    """Read tensors and plain data, and never run code from the file."""
    with safe_globals():  # `Trainer` also saved NumPy's generator
        return torch.load(path, map_location="cpu", weights_only=True)

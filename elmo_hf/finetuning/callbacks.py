"""What a fine-tuning run does after each epoch."""

import time
from typing import Any

from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from ..training.progress import ProgressBar


def scores_by_epoch(args: TrainingArguments, state: TrainerState) -> list[float]:
    key = f"eval_{args.metric_for_best_model}"
    return [entry[key] for entry in state.log_history if key in entry]


class Patience(TrainerCallback):
    """Early stopping read off the log, so it survives a resume. A score of 0 never stops."""

    def __init__(self, epochs: int) -> None:
        self.epochs = epochs

    def on_evaluate(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        scores = scores_by_epoch(args, state)
        since_best = len(scores) - 1 - scores.index(max(scores))
        control.should_training_stop |= max(scores) > 0 and since_best >= self.epochs


class EpochReport(ProgressBar):
    def __init__(self, measure: str) -> None:
        self.measure = measure

    def on_epoch_begin(self, *_: Any, **__: Any) -> None:
        self.began = time.monotonic()

    def on_evaluate(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        score, seconds = scores_by_epoch(args, state)[-1], time.monotonic() - self.began
        self.say(f"epoch {state.epoch:.0f}: dev {self.measure} {100 * score:.1f}, {seconds:.1f} s")

"""This module's `Trainer` callback stops a run, saves its checkpoints and reports progress."""

import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import torch
from accelerate.utils import reduce
from tqdm.auto import tqdm
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from elmo_hf.jobs.scoring.scores import Total
from elmo_hf.runtime.progress import progress_bar
from elmo_hf.training import checkpoints


class Supervisor(TrainerCallback):
    """A supervisor saves by the clock, and stops the run at a deadline or on a signal."""

    def __init__(
        self, evaluate: Callable[[], Total], deadline: float, checkpoint_seconds: float
    ) -> None:
        self.evaluate = evaluate
        self.deadline = deadline  # on the clock of time.monotonic
        self.checkpoint_seconds = checkpoint_seconds
        self.held_out: Total | None = None  # the scores at the latest checkpoint
        self.speed = 0.0  # words per second

    @contextmanager
    def stopping_on_signals(self) -> Iterator[None]:
        """Make Ctrl-C and SIGTERM end training after the current step, with a checkpoint."""

        def stop(*_: object) -> None:
            self.deadline = -math.inf

        is_main_thread = threading.current_thread() is threading.main_thread()
        signals = [signal.SIGINT, signal.SIGTERM] if is_main_thread else []  # no other gets them
        handlers = {number: signal.signal(number, stop) for number in signals}
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object
    ) -> None:
        self.began = self.saved = time.monotonic()
        self.words_before = state.num_input_tokens_seen
        # Unlike Trainer's own bar, this one starts where a resumed run does.
        shown, done = state.is_world_process_zero, state.global_step
        self.bar: tqdm[NoReturn] = progress_bar(None, state.max_steps, "step", shown, initial=done)

    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object
    ) -> None:
        now = time.monotonic()
        votes = [now >= self.deadline, now - self.saved >= self.checkpoint_seconds]
        # Processes must act at the same step, whatever each one's clock and signals say.
        tally = reduce(torch.tensor(votes, device=args.device).float(), "sum")
        stop, save = (tally > 0).tolist()
        control.should_training_stop |= stop
        control.should_save = save or control.should_training_stop
        self.speed = (state.num_input_tokens_seen - self.words_before) / (now - self.began)
        self.bar.set_postfix_str(f"{self.speed:,.0f} words/s", refresh=False)
        self.bar.update()

    def on_save(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object
    ) -> None:
        checkpoint = checkpoints.checkpoint_at(Path(str(args.output_dir)), state.global_step)
        if state.is_world_process_zero:  # this pickle holds a path, and resuming does not read it
            (checkpoint / "training_args.bin").unlink(missing_ok=True)
        checkpoints.mark_complete(checkpoint)
        self.held_out = self.evaluate()
        self.saved = time.monotonic()
        if not self.bar.disable:
            line = (
                f"step {state.global_step:,}: {state.num_input_tokens_seen:,} words, "
                f"{self.speed:,.0f} words/s, held-out perplexity {self.held_out.perplexity:.1f}"
            )
            self.bar.write(line, file=sys.stderr)

    def on_train_end(self, *_: object, **__: object) -> None:
        self.bar.close()

"""The fine-tuning loop calls this module's hooks to report its progress."""

import sys
import time
from typing import NoReturn

from accelerate import PartialState
from tqdm.auto import tqdm

from elmo_hf.runtime.progress import progress_bar


class EpochReport:
    """A report draws a bar of the steps, and prints a line after each epoch."""

    def __init__(self, steps: int, done: int) -> None:
        shown = PartialState().is_main_process
        self.bar: tqdm[NoReturn] = progress_bar(None, steps, "step", shown, initial=done)
        self.epoch_began = time.monotonic()

    def __enter__(self) -> "EpochReport":
        return self

    def __exit__(self, *_: object) -> None:
        self.bar.close()

    def on_step_end(self) -> None:
        self.bar.update()

    def on_epoch_end(self, epoch: int, measure: str, score: float) -> None:
        now = time.monotonic()
        line = f"epoch {epoch}: dev {measure} {100 * score:.1f}, {now - self.epoch_began:.1f} s"
        self.epoch_began = now
        if not self.bar.disable:
            self.bar.write(line, file=sys.stderr)

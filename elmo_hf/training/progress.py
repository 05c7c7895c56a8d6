"""A training run shows its progress here, and hides the bars of Transformers."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from accelerate import PartialState
from tqdm.auto import tqdm
from transformers.utils import logging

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


@contextmanager
def without_other_bars() -> Iterator[None]:
    """Hide the bar that Transformers draws at every save, which would fill a notebook."""
    enabled = logging.is_progress_bar_enabled()
    if enabled:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        if enabled:
            logging.enable_progress_bar()

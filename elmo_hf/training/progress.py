"""This module hides the progress bars of Transformers during a training run."""

from collections.abc import Iterator
from contextlib import contextmanager

from transformers.utils import logging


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

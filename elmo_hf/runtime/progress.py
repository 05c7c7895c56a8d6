"""Show a progress bar, which is redrawn only twice a minute when it goes to a log file."""

import sys
from collections.abc import Iterable
from typing import NoReturn, TypeVar

from tqdm.auto import tqdm

Item = TypeVar("Item")


def progress_bar(
    items: Iterable[Item] | None,
    total: int | None,
    unit: str,
    shown: bool = True,
    initial: int = 0,
    delay: float = 0,
) -> "tqdm[Item] | tqdm[NoReturn]":
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(
        items,
        total=total,
        unit=unit,
        initial=initial,
        delay=delay,
        mininterval=interval,
        smoothing=0.02,
        disable=not shown,
    )

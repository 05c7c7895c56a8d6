"""A progress bar that spares a log file."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm.auto import tqdm


def progress_bar(
    items: Iterable[Any] | None, total: int | None, unit: str, shown: bool = True, **options: Any
) -> Any:
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(items, total=total, unit=unit, mininterval=interval, disable=not shown, **options)

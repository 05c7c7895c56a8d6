"""Each task of the table in `elmo_hf_settings/tasks.py` has a folder here.

`interface.py` says what it must provide.
"""

from functools import cache
from importlib import import_module
from typing import Any

from elmo_hf_settings.tasks import TASKS

from .interface import Data, Example, Task

AnyTask = Task[Any, Any]  # whatever its inputs and targets
AnyData = Data[Any, Any]
AnyExample = Example[Any, Any]


@cache
def task_named(name: str) -> AnyTask:
    if name not in TASKS:
        raise ValueError(f"task must be one of {', '.join(TASKS)}, not {name!r}")
    entry = TASKS[name]
    task_class = getattr(import_module(f"{__name__}.{name}.task"), entry.implementation)
    return task_class(entry)

"""Two jobs at once, on half of torch's threads each: no core then waits for another after every
operation, or has to fetch what another wrote."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any, TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")
Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


def map_on_halves(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`map` for inference; in the caller's own thread, unless torch's can be halved."""
    threads, inference = torch.get_num_threads(), torch.is_inference_mode_enabled()
    if threads % 2 or len(items) < 2 or not torch.backends.openmp.is_available():
        return list(map(function, items))

    def run(item: Item) -> Result:
        with torch.inference_mode(inference), torch.no_grad():
            return function(item)

    try:
        workers = _workers(threads, os.getpid(), threading.get_ident())
        jobs = [workers[number % 2].submit(run, item) for number, item in enumerate(items)]
    except RuntimeError:  # no thread may start, as once the main one has ended
        return list(map(function, items))
    try:
        return [job.result() for job in jobs]
    finally:
        for job in jobs:
            job.cancel()


@lru_cache(16)
def _workers(threads: int, process: int, caller: int) -> list[ThreadPoolExecutor]:
    """A fork has none of its parent's, and callers must not queue behind each other."""

    def halve() -> None:
        torch.get_num_threads()  # torch's first call in a thread would undo the setting
        torch.set_num_threads(threads // 2)

    workers = [ThreadPoolExecutor(1, "elmo") for _ in range(2)]
    try:
        for worker in workers:
            worker.submit(halve).result()
    finally:
        torch.set_num_threads(threads)  # the last setting is also that of threads yet to start
    return workers

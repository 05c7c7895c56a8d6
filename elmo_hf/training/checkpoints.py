"""What a training run keeps in its output folder: the model, its record, and checkpoints."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from accelerate import PartialState
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments
from transformers.utils import cached_file

from ..files.atomic import SCRATCH, move_files, owning, require_vacant, staged

COMPLETE = "complete"  # Trainer writes a checkpoint in place; this file, written last, ends it


class Completion(TrainerCallback):
    def on_save(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        PartialState().wait_for_everyone()
        if state.is_world_process_zero:
            Path(f"{args.output_dir}/checkpoint-{state.global_step}", COMPLETE).touch()


def read_record(model: str | Path, name: str) -> dict[str, Any]:
    """The record of the run that made a model, or {} if it has none."""
    path = cached_file(model, name, _raise_exceptions_for_missing_entries=False)
    return json.loads(Path(path).read_text(encoding="utf-8")) if path else {}


def write_record(path: Path, record: dict[str, Any]) -> None:
    with staged(path) as partial:
        partial.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


def earlier_run(output: Path, name: str, resume: bool) -> dict[str, Any]:
    """The record of the run to resume; or {}, and then the folder must be free."""
    earlier = read_record(output, name) if resume and output.is_dir() else {}
    if not earlier:
        require_vacant(output, "choose another, or continue a stopped run with --resume")
    return earlier


def require_same(output: Path, before: dict[str, Any], now: dict[str, Any]) -> None:
    if changes := [f"{key} was {x}, not {now[key]}" for key, x in before.items() if x != now[key]]:
        raise ValueError(f"cannot resume {output}: {'; '.join(changes)}")


@contextmanager
def running_in(output: Path) -> Iterator[None]:
    """Make a run's folder and own it. One that the run leaves empty is removed again."""
    if not (is_new := not output.exists()) and not output.is_dir():
        require_vacant(output)
    output.mkdir(parents=True, exist_ok=True)
    if int(os.environ.get("RANK", 0)):  # the first process holds the lock for them all
        yield
        return
    try:
        with owning(output, "go on with --resume"):
            yield
    finally:
        if is_new and not any(output.iterdir()):
            output.rmdir()


@contextmanager
def saving(folder: Path, model: Any, tokenizer: Any) -> Iterator[Path]:
    """Save to a temporary folder and yield it. Its files then replace those in `folder`."""
    with tempfile.TemporaryDirectory(dir=folder / SCRATCH) as temporary:
        model.save_pretrained(temporary)
        tokenizer.save_pretrained(temporary)
        yield Path(temporary)
        move_files(Path(temporary), folder)


def last_checkpoint(folder: Path) -> Path | None:
    complete = (marker.parent for marker in folder.glob(f"checkpoint-*/{COMPLETE}"))
    return max(complete, key=lambda path: int(path.name.split("-")[1]), default=None)


def discard_incomplete(folder: Path) -> None:
    for path in [*folder.glob("checkpoint-[0-9]*"), *folder.glob(".partial-*")]:
        if not (path / COMPLETE).exists():
            shutil.rmtree(path)

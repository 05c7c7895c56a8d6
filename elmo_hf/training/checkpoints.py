"""This module manages a training run's output folder: the model, its record and checkpoints."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from accelerate import PartialState
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from transformers import PreTrainedModel

from elmo_hf.io.atomic import SCRATCH, move_files, owning, require_vacant, staged
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.loading import is_hub_name

COMPLETE = "complete"  # a checkpoint is written in place, and this empty file is written last

RunRecord = dict[str, Any]  # as JSON has it


def read_record(model: str | Path, name: str) -> RunRecord:
    """Read the record of the run that made a model, or return {} if it has none."""
    path = Path(model, name)
    if is_hub_name(model):
        with suppress(EntryNotFoundError):
            path = Path(hf_hub_download(str(model), name))
    return json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}


def write_record(path: Path, record: RunRecord) -> None:
    with staged(path) as partial:
        partial.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


def earlier_run(output: Path, name: str, resume: bool) -> RunRecord:
    """Read the record of the run to resume. If there is none, require an empty folder."""
    earlier = read_record(output, name) if resume and output.is_dir() else {}
    if not earlier:
        require_vacant(output, "choose another, or continue a stopped run with --resume")
    return earlier


def require_same(output: Path, before: RunRecord, now: RunRecord) -> None:
    """Refuse to resume a run whose options have changed."""
    changes = [f"{key} was {old}, not {now[key]}" for key, old in before.items() if old != now[key]]
    if changes:
        raise ValueError(f"cannot resume {output}: {'; '.join(changes)}")


@contextmanager
def running_in(output: Path) -> Iterator[None]:
    """Make a run's folder and lock it. A new folder that the run leaves empty is removed."""
    is_new = not output.exists()
    if not is_new and not output.is_dir():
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
def saving(folder: Path, model: PreTrainedModel, tokenizer: ElmoTokenizer) -> Iterator[Path]:
    """Save to a temporary folder and yield it. Its files then replace those in `folder`."""
    with tempfile.TemporaryDirectory(dir=folder / SCRATCH) as temporary:
        model.save_pretrained(temporary)
        tokenizer.save_pretrained(temporary)
        yield Path(temporary)
        move_files(Path(temporary), folder)


def checkpoint_at(folder: Path, step: int) -> Path:
    return folder / f"checkpoint-{step}"


def mark_complete(checkpoint: Path) -> None:
    """Let a run resume from this checkpoint, once every process has written its part."""
    processes = PartialState()
    processes.wait_for_everyone()
    if processes.is_main_process:
        (checkpoint / COMPLETE).touch()


def last_checkpoint(folder: Path) -> Path | None:
    complete = (marker.parent for marker in folder.glob(f"checkpoint-*/{COMPLETE}"))
    return max(complete, key=lambda path: int(path.name.split("-")[1]), default=None)


def begin_run(folder: Path, name: str, record: RunRecord) -> None:
    """Write a run's record, and clear away whatever a killed run has left half written."""
    processes = PartialState()
    processes.wait_for_everyone()  # every process has to find the folder as it was
    if processes.is_main_process:
        for path in [*folder.glob("checkpoint-[0-9]*"), *folder.glob(".partial-*")]:
            if not (path / COMPLETE).exists():
                shutil.rmtree(path)
        write_record(folder / name, record)
    processes.wait_for_everyone()


def discard_all(folder: Path, keep: Sequence[Path | None] = ()) -> None:
    """Delete the complete checkpoints in a folder, except those to `keep`."""
    for marker in list(folder.glob(f"checkpoint-*/{COMPLETE}")):
        if marker.parent not in keep:
            marker.unlink()  # first, so that no run resumes from a part of it
            shutil.rmtree(marker.parent)

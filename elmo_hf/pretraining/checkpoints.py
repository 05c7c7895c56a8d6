"""What a run keeps in its output folder: the model, the record of the run, and checkpoints."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from transformers.utils import cached_file

from ..files.atomic import staged
from ..modeling_elmo import ElmoForLanguageModeling
from ..tokenization_elmo import ElmoTokenizer

RECORD = "pretraining.json"
COMPLETE = (
    "complete"  # Trainer writes a checkpoint in place; this file, written last, vouches for it
)


def read_record(model: str | Path) -> dict[str, Any]:
    """The record of the run that made a model, or {} if it has none."""
    path = cached_file(model, RECORD, _raise_exceptions_for_missing_entries=False)
    return json.loads(Path(path).read_text(encoding="utf-8")) if path else {}


def write_record(folder: Path, record: dict[str, Any]) -> None:
    with staged(folder / RECORD) as path:
        path.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


def save_model(folder: Path, model: ElmoForLanguageModeling, tokenizer: ElmoTokenizer) -> None:
    """Replace the model in a folder that holds other things too, each file in one step."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as temporary:
        model.save_pretrained(temporary)
        tokenizer.save_pretrained(temporary)
        for file in Path(temporary).iterdir():
            file.replace(folder / file.name)


def last_checkpoint(folder: Path) -> Path | None:
    complete = (marker.parent for marker in folder.glob(f"checkpoint-*/{COMPLETE}"))
    return max(complete, key=lambda path: int(path.name.split("-")[1]), default=None)


def discard_incomplete(folder: Path) -> None:
    for path in [*folder.glob("checkpoint-[0-9]*"), *folder.glob(".partial-*")]:
        if not (path / COMPLETE).exists():
            shutil.rmtree(path)

"""This job runs the model of any task over a whole collection."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from elmo_hf.io.records import peek
from elmo_hf.io.sources import Source
from elmo_hf.tasks import task_named
from elmo_hf.tasks.predictor import PREDICTION_OPTIONS, read_options
from elmo_hf.tasks.rendering import render
from elmo_hf_settings import MODEL, PRECISION
from elmo_hf_settings.options import takes
from elmo_hf_settings.tasks import DEFAULT_TASK, TASKS

from .destination import Destination


@takes(*PREDICTION_OPTIONS)
def predict_file(
    source: Source,
    output: str | Path | None,
    model: str | Path = MODEL,
    *,
    task: str = DEFAULT_TASK,
    output_format: str | None = None,
    device: str | None = None,
    precision: str = PRECISION,
    **options: object,
) -> None:
    """Write a model's result for each line or record. The commands of all tasks are this function.

    An option that the task does not take gives a warning.

    Args:
        source: A file, a list of `Path`s, a folder, or "-" for standard input; or rows in Python.
        output: A file, or None for standard output.
        model: A model of the `task`, named as for `load`. So are `device` and `precision`.
        output_format: "text", "colour", "html", "jsonl", "tsv", "csv", "conll" or "resolved", as
            far as the task has it. By default the extension of `output` names it.

    >>> predict_file(["Ada Lovelace lived in London."], None, output_format="text")
    the text:1: [Ada Lovelace PER] lived in [London LOC].
    """
    predictor_class = task_named(task).predictor
    reading, formats = read_options(task, options), TASKS[task].output_formats
    destination = Destination(source, output, output_format, formats)
    predictor = predictor_class.load(model, device, precision)

    def parts() -> Iterator[str]:  # lazily, so that a wrong output is refused before any work
        first, results = peek(predictor.predict_documents(source, reading), 1)
        is_records = any(document.is_record for document, _ in first)
        kind = destination.format or _default_format(formats[0], destination.file, is_records)
        yield from render(results, kind, destination.names_files)

    destination.write(parts(), str(predictor.model.name_or_path))


def _default_format(usual: str, file: Path | None, is_records: bool) -> str:
    if usual != "text":
        return usual
    if is_records:
        return "jsonl"
    is_terminal = file is None and sys.stdout.isatty()
    return "colour" if is_terminal and not os.environ.get("NO_COLOR") else "text"

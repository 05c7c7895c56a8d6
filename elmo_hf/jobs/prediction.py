"""Running the model of any task over whole collections."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from elmo_hf.io.records import peek
from elmo_hf.io.results import format_for, write_text
from elmo_hf.io.sources import Source, are_several, paths_of
from elmo_hf.tasks import task_named
from elmo_hf.tasks.rendering import show
from elmo_hf_settings import MODEL, PRECISION
from elmo_hf_settings.options import given, takes
from elmo_hf_settings.reading import (
    QUESTION_OPTIONS,
    SENTENCE_OPTIONS,
    TEXT_OPTIONS,
    ReadOptions,
)
from elmo_hf_settings.tasks import DEFAULT_TASK, TASKS

PREDICTION_OPTIONS = TEXT_OPTIONS + SENTENCE_OPTIONS + QUESTION_OPTIONS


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

    Args:
        source: A file, a list of `Path`s, a folder, or "-" for standard input; or rows in Python.
        output: A file, or None for standard output.
        model: A model of the `task`, named as for `load`. So are `device` and `precision`.
        output_format: "text", "colour", "html", "jsonl", "tsv", "csv" or "conll", as far as the
            task has it. By default the extension of `output` names it.

    >>> predict_file(["Ada Lovelace lived in London."], None, output_format="text")
    the text:1: [Ada Lovelace PER] lived in [London LOC].
    """
    reading = ReadOptions(**given(options, PREDICTION_OPTIONS))
    predictor = task_named(task).predictor.load(model, device, precision)
    predictor.model.config.language = reading.language or predictor.model.config.language
    formats, file = TASKS[task].output_formats, None if output is None else Path(output)
    if output_format not in (None, *formats):
        raise ValueError(f"the format must be one of {', '.join(formats)}, not {output_format!r}")
    paths = paths_of(source) or []

    def parts() -> Iterator[str]:  # lazily, so that a wrong output is refused before any work
        first, results = peek(predictor.predict(source, reading), 1)
        kind = output_format or format_for(file, formats)
        if kind is None and formats[0] == "text":
            kind = _plain_format(file, is_records=any(x.document.is_record for x in first))
        yield from show(results, kind or formats[0], are_several(paths))

    write_text(parts(), file, reads=[*paths, str(predictor.model.name_or_path)])


def _plain_format(file: Path | None, is_records: bool) -> str:
    if is_records:
        return "jsonl"
    is_terminal = file is None and sys.stdout.isatty()
    return "colour" if is_terminal and not os.environ.get("NO_COLOR") else "text"

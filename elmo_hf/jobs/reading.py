"""`read` turns labelled data into a task's plain records, as `finetune` and `evaluate` do."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from elmo_hf.io.sources import Source, name_of, paths_of
from elmo_hf.io.text import to_json
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.tasks import AnyData, AnyTask, task_named
from elmo_hf_settings.options import given, takes, warn_of_no_effect
from elmo_hf_settings.reading import LABELLED_OPTIONS, ReadOptions
from elmo_hf_settings.tasks import DEFAULT_TASK

SHOWN_CHARACTERS = 120  # of each value in the first record


@dataclass(frozen=True)
class LabelledData:
    """`read` gives this. `finetune` and `evaluate` take it, or its records.

    Attributes:
        records: Each is a dictionary in the task's plain layout.
    """

    records: list[dict[str, object]] = field(repr=False)
    _summary: str

    def __iter__(self) -> Iterator[dict[str, object]]:
        return iter(self.records)

    def summary(self) -> str:
        """Name the chosen columns, count what was mended or left out, and show the first record."""
        return self._summary


@takes(*LABELLED_OPTIONS)
def read(source: Source, task: str = DEFAULT_TASK, **options: object) -> LabelledData:
    """Read labelled data in any format of a task, as `finetune` would.

    Args:
        source: A file, several, a folder, a `DataFrame`, a `Dataset`, or a list of dictionaries or
            of tuples.
        task: The task whose data it is, as for `finetune`.

    >>> _ = open("names.txt", "w").write("Ada|B-PER left|O")
    >>> read("names.txt", task="tagging").records
    [{'words': ['Ada', 'left'], 'labels': ['B-PER', 'O']}]
    """
    reading, chosen_task = ReadOptions(**given(options, LABELLED_OPTIONS)), task_named(task)
    data = _read(chosen_task, source, "the data", reading, like=None)
    return LabelledData(chosen_task.records(data), _summary(chosen_task, data))


def read_data(
    task: AnyTask, source: Source, name: str, reading: ReadOptions, like: ElmoConfig | None
) -> AnyData:
    """Read a job's data, and print how they were understood."""
    data = _read(task, source, name, reading, like)
    print(_summary(task, data), file=sys.stderr)
    return data


def _read(
    task: AnyTask, source: Source, name: str, reading: ReadOptions, like: ElmoConfig | None
) -> AnyData:
    paths = paths_of(source, texts_possible=False) or []
    heeded = {"input_format", "encoding", *task.entry.data_options}
    for option in LABELLED_OPTIONS:
        if getattr(reading, option.field) and option.keyword not in heeded:
            warn_of_no_effect(option.keyword, f"on a {task.entry.noun}")
    if reading.encoding and not paths:
        warn_of_no_effect("encoding", f"on {name}, which is not a file")
    try:
        data = task.read(source, name_of(source, name), reading, like)
    except ValueError as error:
        raise ValueError(
            f"{error}\nFor a format that we do not read, write a record like this on each line:\n"
            f"  {to_json(task.entry.record)}"
        ) from None
    return replace(data, files=[Path(path) for path in paths])


def _summary(task: AnyTask, data: AnyData) -> str:
    [first] = task.records(replace(data, examples=data.examples[:1]))
    first.pop("problem_type", None)  # which one record alone may not show
    values = (f"{to_json(key)}: {_shortened(to_json(value))}" for key, value in first.items())
    return f"{data.summary}\n  first record: {{{', '.join(values)}}}"


def _shortened(text: str) -> str:
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}..."

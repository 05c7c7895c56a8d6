"""Reading labelled data for a task, as `finetune` and `evaluate` both do."""

import sys

from elmo_hf.io.sources import Source, paths_of
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.tasks import AnyData, AnyTask
from elmo_hf_settings.options import warn_of_no_effect
from elmo_hf_settings.reading import LABELLED_OPTIONS, ReadOptions


def read_data(
    task: AnyTask, source: Source, name: str, reading: ReadOptions, like: ElmoConfig | None
) -> AnyData:
    """For files, this prints how they were understood."""
    heeded = {"input_format", "encoding", *task.entry.data_options}
    for option in LABELLED_OPTIONS:
        if getattr(reading, option.field) and option.keyword not in heeded:
            warn_of_no_effect(option.keyword, f"on a {task.entry.noun}")
    is_files = paths_of(source, texts_possible=False) is not None
    if reading.encoding and not is_files:
        warn_of_no_effect("encoding", f"on {name}, which is not a file")
    data = task.read(source, name, reading, like)
    if is_files:
        print(data.summary, file=sys.stderr)
    return data

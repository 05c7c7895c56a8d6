"""These functions choose the models of an analysis, and run it on texts or on files."""

import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

from elmo_hf.io.sources import Source
from elmo_hf.jobs.destination import Destination
from elmo_hf.model.label_schemes import marks_entities
from elmo_hf.published import resolve
from elmo_hf.runtime.bundles import bundled_folder
from elmo_hf.runtime.loading import load_config
from elmo_hf.tasks import task_named
from elmo_hf.tasks.passages import PassagePredictor
from elmo_hf.tasks.predictor import read_options, require_several
from elmo_hf.tasks.rendering import render
from elmo_hf_settings import PRECISION
from elmo_hf_settings.analysis import ANALYSIS_FORMATS, ANALYSIS_OPTIONS, PARTS
from elmo_hf_settings.options import takes
from elmo_hf_settings.reading import NAMES

from .analyser import Analyser
from .result import Analysis

Tasks = str | Iterable[str] | None
Models = str | Path | Iterable[str | Path]


def load_analyser(
    tasks: Tasks = None, models: Models = (), device: str | None = None, precision: str = PRECISION
) -> Analyser:
    """Load the models of an analysis once, for many calls. The arguments are those of `analyse`.

    >>> [analysis] = load_analyser(["pos"]).analyse(["She sings."])
    >>> [word.pos for word in analysis.words]
    ['PRON', 'VERB', 'PUNCT']
    """
    chosen, given = _chosen_tasks(tasks), _models_by_task(models)
    for task in given.keys() - chosen:
        warnings.warn(f"{given[task]} is not used, since {task} is not a chosen task", stacklevel=2)
    predictors = {}
    for task in chosen:
        folder = given.get(task) or bundled_folder(PARTS[task].bundled)
        predictor = task_named(PARTS[task].task).predictor.load(folder, device, precision)
        predictors[task] = cast(PassagePredictor, predictor)
    return Analyser(predictors)


@takes(*ANALYSIS_OPTIONS)
def analyse(
    texts: Source,
    tasks: Tasks = None,
    models: Models = (),
    *,
    device: str | None = None,
    precision: str = PRECISION,
    **options: object,
) -> list[Analysis]:
    """Find the sentences, words, parts of speech, entities, frames and clusters of each text.

    Args:
        texts: Strings, a `Series`, or the rows of a `DataFrame`, a `Dataset` or a list. A `Path`,
            or a list of them, is read as the command reads it.
        tasks: Any of "pos", "entities", "roles" and "coreference". The default is all four.
        models: Your own, named as for `load`. Each takes the place of the bundled model of its
            task. A tagger is one of entities if its labels mark spans, as B-PER does.

    >>> [analysis] = analyse(["Ada Lovelace lived in London. She wrote a program."])
    >>> [(entity.text, entity.type) for entity in analysis.entities]
    [('Ada Lovelace', 'PER'), ('London', 'LOC')]
    >>> [frame.predicate.text for frame in analysis.frames]
    ['lived', 'wrote']
    >>> analysis.resolved_text
    'Ada Lovelace lived in London. Ada Lovelace wrote a program.'
    """
    require_several(texts)
    return list(load_analyser(tasks, models, device, precision).analyse(texts, **options))


@takes(*ANALYSIS_OPTIONS)
def analyse_file(
    source: Source,
    output: str | Path | None,
    tasks: Tasks = None,
    models: Models = (),
    *,
    output_format: str | None = None,
    device: str | None = None,
    precision: str = PRECISION,
    **options: object,
) -> None:
    """Write the analysis of each file or record. `elmo-hf analyse` is this function.

    Args:
        source: As for `predict_file`, and so is `output`. The rest is as for `analyse`.
        output_format: "jsonl", "html", "text" or "colour". By default the extension of `output`
            names it, or else it is the first.
    """
    reading = read_options("coreference", options)
    destination = Destination(source, output, output_format, ANALYSIS_FORMATS)
    analyser = load_analyser(tasks, models, device, precision)

    def parts() -> Iterator[str]:  # lazily, so that a wrong output is refused before any work
        results = analyser.analyse_documents(source, reading)
        kind = destination.format or ANALYSIS_FORMATS[0]
        yield from render(results, kind, destination.names_files)

    destination.write(parts(), *(str(x.model.name_or_path) for x in analyser.predictors.values()))


def _chosen_tasks(tasks: Tasks) -> list[str]:
    names = list(PARTS) if tasks is None else cast(list[str], NAMES.convert(tasks))
    if not names or not PARTS.keys() >= set(names):
        raise ValueError(f"tasks (--tasks) must be some of {', '.join(PARTS)}, not {tasks!r}")
    return [task for task in PARTS if task in names]


def _models_by_task(models: Models) -> dict[str, str | Path]:
    folders: dict[str, str | Path] = {}
    for name in [models] if isinstance(models, str | os.PathLike) else models:
        folder = resolve(name, "tagger")
        task = _task_of(folder)
        if task in folders:
            raise ValueError(f"{folders[task]} and {name} are both models of {task}: give one")
        folders[task] = folder
    return folders


def _task_of(folder: str | Path) -> str:
    config = load_config(folder)
    if config.task == "tagging":
        return "entities" if marks_entities(config.label_names) else "pos"
    if config.task not in PARTS:
        raise ValueError(
            f"{folder} is not a tagger, a role labeller or a resolver: "
            + (f"its task is {config.task}" if config.task else "it has no head")
        )
    return config.task

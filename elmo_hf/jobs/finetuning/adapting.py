"""A run that goes on from a trained model rehearses raw text, and reports what the model kept."""

import hashlib
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from elmo_hf.io.sources import Source
from elmo_hf.io.text import printable
from elmo_hf.runtime.loading import load_model
from elmo_hf.tasks import AnyData, AnyExample, AnyTask
from elmo_hf.tasks.adapting import Adaptation
from elmo_hf.tasks.runner import Runner
from elmo_hf.tasks.teachers import unlabelled_documents
from elmo_hf.training.checkpoints import RunRecord
from elmo_hf_settings.reading import ReadOptions

from .run import Run

COMPARED = 2000  # examples at most, on which the two models' agreement is measured
DIGEST = "unlabelled_sha256"


def adaptation_of(
    task: AnyTask, base: str | Path, train: AnyData, device: str | None, word_style: str
) -> Adaptation[Any, Any] | None:
    """Return the task as it adapts the model in `base`, or None if it only goes on training it."""
    trained = Runner(*load_model(task.predictor.model_class, base, device))
    trained.tokenizer.set_word_style(word_style)  # for the text that it rehearses
    adaptation = task.adapt(trained, train)
    if adaptation is not None and train.examples and (kept := ", ".join(adaptation.kept())):
        print(printable(f"The data never label {kept}, which the model keeps."), file=sys.stderr)
    return adaptation


def with_rehearsals(
    run: Run, texts: Source | None, reading: ReadOptions, record: RunRecord, earlier: RunRecord
) -> Run:
    """Add raw text to the run's data, as the model that it goes on from labels it."""
    examples = [] if texts is None else _rehearse(run.task, texts, reading)
    if examples:
        # Another machine may label a doubtful word otherwise, so only the texts count.
        inputs = json.dumps([example.input for example in examples])
        record[DIGEST] = hashlib.sha256(inputs.encode()).hexdigest()
    if earlier and earlier.get(DIGEST) != record.get(DIGEST):
        raise ValueError(f"cannot resume {run.output}: the --unlabelled text has changed")
    if not examples:
        return run
    train = replace(run.train, examples=[*run.train.examples, *examples])
    history = f"{len(examples):,} of its examples are model-labelled, by its base model."
    return replace(run, train=train, history=(*run.history, history))


def _rehearse(task: AnyTask, texts: Source, reading: ReadOptions) -> list[AnyExample]:
    if not isinstance(task, Adaptation):
        raise ValueError(
            "--unlabelled needs a model to label it: give a --teacher, or as --model a trained "
            "tagger or classifier whose head is kept"
        )
    return task.rehearse(unlabelled_documents(texts, reading, task.shape_of_raw_text()))


def agreement(run: Run) -> RunRecord:
    """Compare the saved model with the one that it went on from, on the run's own texts."""
    if not isinstance(run.task, Adaptation):
        return {}
    model_class = run.task.predictor.model_class
    adapted = Runner(*load_model(model_class, run.output, run.run_options.device))
    examples = [*run.dev.examples, *run.train.examples][:COMPARED]
    return {"agreement": run.task.agreement(adapted, examples)._asdict()}

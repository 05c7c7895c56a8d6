"""A model first trains on text that a teacher has labelled, and then on the true labels."""

import shutil
import warnings
from dataclasses import asdict, replace
from pathlib import Path

from elmo_hf.io.sources import Source
from elmo_hf.jobs.reading import read_data
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.loading import load_config
from elmo_hf.sharing.cards import public_name
from elmo_hf.tasks import AnyData, AnyTask
from elmo_hf.tasks.interface import Data, TeacherOptions
from elmo_hf.training import checkpoints
from elmo_hf.training.checkpoints import RunRecord
from elmo_hf_settings.finetuning import TEACHER_EPOCHS
from elmo_hf_settings.reading import ReadOptions

from .run import RECORD, Run
from .splits import SPLIT_VERSION, digest, hold_out

FOLDER = "taught"  # in the output, for the teacher's labels and the first run
SECOND_RATE = 0.2  # of the first run's rates, which would undo what it has learnt
NO_DATA: AnyData = Data("model-labelled text", [], summary="")  # which a teacher will fill


def without_labelled_data(
    task: AnyTask, dev: Source | None, reading: ReadOptions
) -> tuple[AnyData, AnyData]:
    """Return the empty training data, and the development data if there are any."""
    if dev is None:
        return NO_DATA, NO_DATA
    held_out = read_data(task, dev, "dev", reading, like=None)
    return replace(NO_DATA, labels=held_out.labels), held_out


def learn_from_a_teacher(run: Run, texts: Source, reading: ReadOptions, record: RunRecord) -> Run:
    """Train and save the model, add the results to `record`, and return the last run."""
    folder, teacher = run.output / FOLDER, str(run.recipe.teacher)
    with checkpoints.running_in(folder):
        options = TeacherOptions(
            teacher,
            texts,
            reading,
            run.run_options.device,
            folder,
            mapping={pair[0]: pair[1] for pair in run.recipe.teacher_labels or []},
            tokenizer=ElmoTokenizer.from_pretrained(
                run.base, unspaced_scripts="split", word_style=run.word_style
            ),
            adds_labels=not run.train.examples,
        )
        taught = _taught_data(run, options, record)
        count = len(taught.examples)
        history = f"{count:,} of its examples are model-labelled, by {public_name(teacher)}."
        if run.train.examples:
            last = _after_a_first_run(run, taught, folder, record)
        else:
            last = _on_taught_examples_alone(run, taught, record)
    last = replace(last, history=(*run.history, history))
    last.train_and_save(record)
    shutil.rmtree(folder)
    return last


def _taught_data(run: Run, options: TeacherOptions, record: RunRecord) -> AnyData:
    """Have the teacher label the text, with the labels of the data, or else of a trained head."""
    data = run.train if run.train.examples else run.dev
    if run.keeps_head and not run.train.examples:  # otherwise its unlabelled types are kept
        data = replace(data, labels=[*load_config(run.base).label_names, *data.labels])
    # `--resume` looks for the record. A run that has done nothing leaves none, nor any other file.
    checkpoints.write_record(run.output / RECORD, record)
    try:
        return run.task.teach(options, data)
    except (OSError, ValueError):
        if not any(options.folder.glob("[!.]*")):
            (run.output / RECORD).unlink()
        raise


def _after_a_first_run(run: Run, taught: AnyData, folder: Path, record: RunRecord) -> Run:
    """Train on both kinds of example in `folder`, and return the next run, on true labels."""
    labels = list(dict.fromkeys([*run.train.labels, *taught.labels]))
    examples = [*taught.examples, *run.train.examples]
    data = replace(run.train, examples=examples, labels=labels, word_vectors=taught.word_vectors)
    earlier, data_digest = checkpoints.read_record(folder, RECORD), digest(data)
    _require_same_text(run, earlier, data_digest)
    if "loss_by_epoch" not in earlier:
        recipe = replace(run.recipe, epochs=run.recipe.teacher_epochs or TEACHER_EPOCHS)
        first = replace(run, recipe=recipe, data=data, train=data, output=folder, is_last=False)
        first.train_and_save({**record, "recipe": asdict(recipe), "data_sha256": data_digest})

    recipe = replace(
        run.recipe,
        learning_rate=SECOND_RATE * (run.recipe.learning_rate or run.task.entry.learning_rate),
        bilm_learning_rate=SECOND_RATE * run.recipe.bilm_learning_rate,
    )
    return replace(run, recipe=recipe, base=folder, keeps_head=True)


def _on_taught_examples_alone(run: Run, taught: AnyData, record: RunRecord) -> Run:
    """Return the only run. Without development data, it is scored against the teacher."""
    data = replace(taught, name=run.train.name)
    folder, data_digest = run.output / FOLDER, digest(data)
    _require_same_text(run, checkpoints.read_record(folder, RECORD), data_digest)
    checkpoints.write_record(folder / RECORD, {**record, "data_sha256": data_digest})
    train, dev = (data, run.dev) if run.dev.examples else hold_out(run.task, data, SPLIT_VERSION)
    recipe = replace(run.recipe, epochs=run.recipe.teacher_epochs or run.recipe.epochs)
    return replace(run, recipe=recipe, data=data, train=train, dev=dev)


def _require_same_text(run: Run, earlier: RunRecord, data_digest: str) -> None:
    if earlier.get("data_sha256", data_digest) == data_digest:
        return
    if "teacher_labels" in earlier["recipe"]:
        raise ValueError(f"cannot resume {run.output}: the --unlabelled text has changed")
    # The release that began this run matched fewer of the teacher's labels.
    warnings.warn(
        f"going on with {run.output}, although the teacher's labels are not those with which it "
        "began: they are now matched to more types, or else the --unlabelled text has changed",
        stacklevel=2,
    )

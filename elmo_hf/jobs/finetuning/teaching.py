"""Two runs in turn: on text that a teacher has labelled, and then on the true labels alone."""

import shutil
from dataclasses import asdict, replace
from pathlib import Path

from elmo_hf.io.sources import Source
from elmo_hf.tasks import AnyExample
from elmo_hf.tasks.interface import TeacherOptions
from elmo_hf.training import checkpoints
from elmo_hf.training.checkpoints import RunRecord
from elmo_hf_settings.reading import ReadOptions

from .run import RECORD, Run
from .splits import digest

FOLDER = "taught"  # in the output, for the first run
SECOND_RATE = 0.2  # of the first run's rates, which would undo what it has learnt


def learn_from_a_teacher(run: Run, texts: Source, reading: ReadOptions, record: RunRecord) -> None:
    folder, teacher = run.output / FOLDER, str(run.recipe.teacher)
    with checkpoints.running_in(folder):
        lessons = TeacherOptions(teacher, texts, reading, run.run_options.device, folder)
        examples = _taught(run, lessons, record)
        data = replace(run.train, examples=[*examples, *run.train.examples])
        earlier, own = checkpoints.read_record(folder, RECORD), digest(data)
        if earlier.get("data_sha256", own) != own:
            raise ValueError(f"cannot resume {run.output}: the --unlabelled text has changed")
        if "loss_by_epoch" not in earlier:
            recipe = replace(run.recipe, epochs=run.recipe.teacher_epochs)
            first = replace(run, recipe=recipe, data=data, train=data, output=folder)
            first.train_and_save({**record, "recipe": asdict(recipe), "data_sha256": own})

    name = Path(teacher).resolve().name if Path(teacher).exists() else teacher
    history = f"Trained on {len(examples):,} sentences that are model-labelled, by {name}."
    recipe = replace(
        run.recipe,
        learning_rate=SECOND_RATE * (run.recipe.learning_rate or run.task.entry.learning_rate),
        bilm_learning_rate=SECOND_RATE * run.recipe.bilm_learning_rate,
    )
    second = replace(run, recipe=recipe, base=folder, keeps_head=True, history=(history,))
    second.train_and_save(record)
    shutil.rmtree(folder)


def _taught(run: Run, lessons: TeacherOptions, record: RunRecord) -> list[AnyExample]:
    """The run's record is what `--resume` looks for. A run that has done nothing leaves none."""
    checkpoints.write_record(run.output / RECORD, record)
    try:
        return list(run.task.teach(lessons, run.train))
    except (OSError, ValueError):
        if not any(lessons.folder.glob("[!.]*")):
            (run.output / RECORD).unlink()
        raise

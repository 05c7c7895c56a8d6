"""A stopped run needs its paths to go on. A finished one may be published, and so forgets them."""

from pathlib import Path

from accelerate import PartialState

from elmo_hf.sharing.cards import public_name
from elmo_hf.training import checkpoints
from elmo_hf.training.checkpoints import RunRecord

from .run import RECORD

PATH_OPTIONS = ("model", "teacher", "word_vectors")


def without_paths(record: RunRecord) -> RunRecord:
    """Copy a run's record, with only the last part of each path in its recipe."""
    recipe = record["recipe"]
    names = {key: public_name(recipe[key]) for key in PATH_OPTIONS if recipe.get(key)}
    return {**record, "recipe": {**recipe, **names}}


def forget_paths(output: Path, record: RunRecord) -> RunRecord:
    """Rewrite the record of a finished run without its paths, and return it."""
    record = without_paths(record)
    if PartialState().is_main_process:
        checkpoints.write_record(output / RECORD, record)
    return record

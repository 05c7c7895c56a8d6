"""This module builds a run's record, `pretraining.json`, and checks a resumed run against it.

The record is published with the model, so it names a local parent model by its last name alone.
"""

from dataclasses import asdict, replace
from pathlib import Path

from accelerate import PartialState

from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.published import resolve
from elmo_hf.runtime.loading import RECORDS, load_config
from elmo_hf.sharing.cards import derived_from, public_name
from elmo_hf.training import checkpoints
from elmo_hf.training.checkpoints import RunRecord
from elmo_hf_settings.pretraining import Pretraining

RECORD = RECORDS["pretrain"]
PARENT_PATH = ".start-from"  # a hidden file, which `--resume` needs until there is a checkpoint


def choose_recipe(given: RunRecord, earlier: RunRecord, output: Path) -> Pretraining:
    """Combine the given options with those of the stopped run, if there is one."""
    remembered = dict(earlier.get("recipe", {}))
    if checkpoints.last_checkpoint(output):
        return Pretraining(**{**remembered, **given})
    if "steps" in earlier:  # starting afresh would overwrite a trained model
        raise ValueError(f"{output} holds a model but no checkpoint: go on from it with --from")
    if earlier and (output / PARENT_PATH).exists():
        remembered["start_from"] = (output / PARENT_PATH).read_text(encoding="utf-8")
    recipe = Pretraining(**{**remembered, **given})
    if recipe.start_from:
        parent = resolve(recipe.start_from)
        load_config(parent)  # refuse a wrong name before reading the corpus
        inherits_split = recipe.split is None and not earlier
        if inherits_split and ElmoTokenizer.from_pretrained(parent).split == "characters":
            return replace(recipe, split="characters")
    return recipe


def new_record(
    recipe: Pretraining, series: RunRecord, format_version: int, earlier: RunRecord
) -> RunRecord:
    """Describe a run before it trains. Runs with one `series` go through the same batches."""
    if "origin" in earlier:
        origin = earlier["origin"]
    else:
        origin = asdict(derived_from(recipe.start_from and resolve(recipe.start_from)))
    return {
        "format_version": format_version,
        "recipe": _without_paths(asdict(recipe)),
        "origin": {**origin, "lines": list(origin["lines"])},  # for the card
        "series": series,
        "processes": PartialState().num_processes,
        "first_batch": earlier["first_batch"] if earlier else _first_batch(recipe, series),
    }


def require_same_run(earlier: RunRecord, now: RunRecord, output: Path) -> None:
    before = {**_without_paths(earlier["recipe"]), "processes": earlier["processes"]}
    del before["epochs"]  # a run may be made longer or shorter
    checkpoints.require_same(output, before, {**now["recipe"], "processes": now["processes"]})
    if earlier["series"] != now["series"]:
        raise ValueError(
            f"cannot resume {output}: the corpus, or the use of --validation, has changed"
        )


def _without_paths(recipe: RunRecord) -> RunRecord:
    parent = recipe["start_from"]
    return {**recipe, "start_from": parent and public_name(parent)}


def _first_batch(recipe: Pretraining, series: RunRecord) -> int:
    """Find where a model that goes on with its own corpus left off. Any other starts at 0."""
    if recipe.start_from is None:
        return 0
    parent = checkpoints.read_record(resolve(recipe.start_from), RECORD)
    return parent.get("next_batch", 0) if parent.get("series") == series else 0

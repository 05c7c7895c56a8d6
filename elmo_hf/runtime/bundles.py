"""The package stores its biLM once. A bundled task model is put together when it is first used.

`bundled/english-tiny` is a whole saved folder. Each of the others lacks the biLM and the source
files, and has its remaining weights under a name that no loader would take for a whole model's.
"""

import atexit
import hashlib
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

from filelock import FileLock
from huggingface_hub import cached_assets_path, constants
from safetensors.torch import load_file, save_file

from elmo_hf.io.atomic import staged
from elmo_hf.model.source import save_source, source_files

STORED = Path(__file__).parents[1] / "bundled"
BUNDLED_MODEL = str(STORED / "english-tiny")
TASK_MODELS = {  # by the name that a user gives
    "tagger": "english-ner",
    "pos": "english-pos",
    "sentences": "english-sentences",
    "answerer": "english-answers",
    "roles": "english-roles",
    "resolver": "english-coreference",
}
NAMES = ("bundled", *TASK_MODELS)
WEIGHTS, HEAD_WEIGHTS, BILM_PREFIX = "model.safetensors", "head.safetensors", "elmo.bilm."


def cache_folder(*names: str) -> Path:
    return cached_assets_path("elmo-hf", *names, assets_dir=constants.HF_ASSETS_CACHE)


def bundled_folder(name: str) -> str:
    """Return a model's whole folder. Without a writable cache, it lasts as long as the process."""
    try:
        return lasting_folder(name)
    except (OSError, ValueError):  # the Hub's client raises the second for a file in the way
        return _assembled(STORED / TASK_MODELS[name], _temporary_cache())


def lasting_folder(name: str) -> str:
    """Return a model's whole folder, which another process can open later."""
    if name == "bundled":
        return BUNDLED_MODEL
    stored = STORED / TASK_MODELS[name]
    return _assembled(stored, cache_folder("bundled", _digest(stored)))


def whole_folder(source: str | os.PathLike[str]) -> str | os.PathLike[str]:
    """Complete a path into the package, which an adapter or a stopped run may have recorded."""
    for name, stored in TASK_MODELS.items():
        if Path(source).name == stored and Path(source, HEAD_WEIGHTS).is_file():
            return bundled_folder(name)
    return source


def _assembled(stored: Path, parent: Path) -> str:
    folder = parent / stored.name
    if not _is_whole(folder):
        with FileLock(parent / ".lock"):
            if not _is_whole(folder):  # another process may have been first
                _assemble(stored, folder)
    return str(folder)


def _is_whole(folder: Path) -> bool:
    return (folder / WEIGHTS).is_file() and (folder / "config.json").is_file()


def _assemble(stored: Path, folder: Path) -> None:
    language_model = load_file(Path(BUNDLED_MODEL, WEIGHTS))
    bilm = {key: x for key, x in language_model.items() if key.startswith(BILM_PREFIX)}
    with staged(folder) as partial:
        partial.mkdir()
        for file in [*stored.glob("*.json"), stored / "README.md"]:
            shutil.copyfile(file, partial / file.name)
        save_source(partial)
        save_file(bilm | load_file(stored / HEAD_WEIGHTS), partial / WEIGHTS, {"format": "pt"})
        shutil.copymode(partial / "config.json", partial / WEIGHTS)  # safetensors makes it private


@cache
def _digest(stored: Path) -> str:
    """Name all that goes into a folder, so that no release is given another one's."""
    digest = hashlib.sha256()
    own = [*sorted(stored.glob("*.json")), stored / "README.md", stored / HEAD_WEIGHTS]
    for file in [Path(BUNDLED_MODEL, WEIGHTS), *own, *source_files()]:
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


@cache
def _temporary_cache() -> Path:
    folder = tempfile.mkdtemp(prefix="elmo-hf-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)

"""The published models, by name: downloaded, converted and cached once."""

from pathlib import Path
from typing import Any

from filelock import FileLock


def download(name: str) -> Path:
    """Give the folder of a published model, for `from_pretrained`.

    The first call downloads and converts it, with a progress bar, and later ones find it in the
    cache. `load`, `load_tagger` and every `--model` option do this by themselves.

    Args:
        name: One from `elmo-hf list`, such as "original". A local folder of that name wins.

    >>> model = AutoModel.from_pretrained(download("original"))  # doctest: +SKIP
    """
    from .conversion import convert_checkpoint  # which imports this package

    if Path(name).is_dir():
        return Path(name)
    if (folder := cached_folder(name)) is None:
        raise ValueError(f"{name!r} is not a published model: `elmo-hf list` shows their names")
    if not folder.exists():
        with FileLock(folder.with_name(f".{name}.lock")):
            if not folder.exists():  # another process may have been first
                convert_checkpoint(_release(name), folder, {}, None, False)
    return folder


def cached_folder(name: str) -> Path | None:
    """Where a published model is, or will be. None for any other name."""
    from .conversion.download import cache_folder

    return cache_folder("models") / name if _release(name) else None


def _release(name: str) -> Any:
    from .conversion.catalogue import releases

    return releases().get(name)

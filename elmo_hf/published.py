"""Turn a model's name into a folder. A published model is downloaded, converted and cached once.

`conversion` is imported only when it is needed, since it brings h5py and a downloader.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from .runtime.bundles import NAMES, WEIGHTS, bundled_folder, cache_folder
from .runtime.loading import RECORDS

if TYPE_CHECKING:
    from .conversion.catalogue import Release


def resolve(name: str | Path, bundled: str = "bundled") -> str | Path:
    """Return the folder for a bundled or a published name. A local model of that name wins.

    `bundled` is the name of the model that "bundled" stands for.
    """
    if not isinstance(name, str) or "/" in name:
        return name
    if name in NAMES and not _holds_a_model(Path(name)):  # as a folder of data named roles does not
        return bundled_folder(bundled if name == "bundled" else name)
    if Path(name).is_dir():
        return name
    from .conversion.catalogue import releases

    return download(name) if name in releases() else name


def _holds_a_model(folder: Path) -> bool:
    """Tell whether a folder has any part of a saved model, or of a run that is to make one."""
    return any((folder / name).exists() for name in ["config.json", WEIGHTS, *RECORDS.values()])


def release_named(name: str) -> "Release":
    from .conversion.catalogue import releases

    release = releases().get(name)
    if release is None:
        raise ValueError(f"{name!r} is not a published model: `elmo-hf list` shows their names")
    return release


def download(name: str) -> Path:
    """Give the folder of a published or a bundled model, for `from_pretrained`.

    The first call downloads and converts it, with a progress bar, and later ones find it in the
    cache. `load`, `load_tagger` and every `--model` option do this by themselves.

    Args:
        name: A name from `elmo-hf list`, such as "original"; or that of a bundled model, such as
            "roles", which needs no download. A local model of that name wins.

    >>> model = AutoModel.from_pretrained(download("original"))  # doctest: +SKIP
    """
    if name in NAMES:
        return Path(resolve(name))
    from .conversion import convert_checkpoint

    if Path(name).is_dir():
        return Path(name)
    release = release_named(name)
    folder = cache_folder("models") / name
    if not folder.exists():
        with FileLock(folder.with_name(f".{name}.lock")):
            if not folder.exists():  # another process may have been first
                convert_checkpoint(release, folder, files={}, split=None, bilm_only=False)
    return folder

"""Turn a model's name into a folder. A published model is downloaded, converted and cached once.

`conversion` is imported only when it is needed, since it brings h5py and a downloader.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from .runtime.loading import BUNDLED_MODEL, BUNDLED_NAMES

if TYPE_CHECKING:
    from .conversion.catalogue import Release


def resolve(name: str | Path, bundled: str = BUNDLED_MODEL) -> str | Path:
    """Return the folder for a bundled or a published name. A local folder of that name wins."""
    if not isinstance(name, str) or "/" in name or Path(name).is_dir():
        return name
    if name == "bundled":
        return bundled
    if name in BUNDLED_NAMES:
        return BUNDLED_NAMES[name]
    from .conversion.catalogue import releases

    return download(name) if name in releases() else name


def release_named(name: str) -> "Release":
    from .conversion.catalogue import releases

    release = releases().get(name)
    if release is None:
        raise ValueError(f"{name!r} is not a published model: `elmo-hf list` shows their names")
    return release


def download(name: str) -> Path:
    """Give the folder of a published model, for `from_pretrained`.

    The first call downloads and converts it, with a progress bar, and later ones find it in the
    cache. `load`, `load_tagger` and every `--model` option do this by themselves.

    Args:
        name: A name from `elmo-hf list`, such as "original". A local folder of that name wins.

    >>> model = AutoModel.from_pretrained(download("original"))  # doctest: +SKIP
    """
    from .conversion import convert_checkpoint
    from .conversion.download import cache_folder

    if Path(name).is_dir():
        return Path(name)
    release = release_named(name)
    folder = cache_folder("models") / name
    if not folder.exists():
        with FileLock(folder.with_name(f".{name}.lock")):
            if not folder.exists():  # another process may have been first
                convert_checkpoint(release, folder, files={}, split=None, bilm_only=False)
    return folder

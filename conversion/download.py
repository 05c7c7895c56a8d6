"""Download files into a cache, with a progress bar, and verify checksums."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pooch
from filelock import FileLock
from huggingface_hub import constants
from tqdm.auto import tqdm

from elmo_hf.runtime.bundles import cache_folder

from .archives import MAX_BYTES
from .bad_downloads import DamageError
from .checkpoint import base_name

CHUNK_BYTES = 2**16


class DownloadError(OSError):
    pass


class _LimitedBar(tqdm):
    """This progress bar also stops a download that is over the limit."""

    def __bool__(self) -> bool:  # tqdm's is false until it knows its total
        return True

    def update(self, n: float = 1) -> bool | None:
        if max(self.n, self.total or 0) > MAX_BYTES:
            raise OSError(f"it is over the limit of {MAX_BYTES:,} bytes")
        return super().update(n)


def is_url(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def fetch(urls: Sequence[str]) -> list[Path]:
    """Download files into one folder of the cache. A file appears there only when it is whole."""
    folder = cache_folder("downloads", hashlib.sha256("\n".join(urls).encode()).hexdigest()[:16])
    names = [_file_name(url) for url in urls]
    with FileLock(folder / ".lock"):
        for url, name in zip(urls, names, strict=True):
            if not (folder / name).exists():
                _fetch(url, folder / name)
    return [folder / name for name in names]


def verify(roots: Sequence[Path], checksums: Mapping[str, str]) -> None:
    """Check that each named file is one of `roots`, or under one, and has its ALGORITHM:DIGEST."""
    for name, expected in checksums.items():
        algorithm, digest = expected.split(":")
        paths = {x for root in roots for x in [root, *root.rglob(name)] if x.name == name}
        if digest not in {pooch.file_hash(str(path), algorithm) for path in paths}:
            raise DamageError(f"there is no {name} with the checksum {expected}")


def _file_name(url: str) -> str:
    """Name a file as its address ends. An AllenNLP model's vocabulary stays in its folder."""
    path = unquote(urlsplit(url).path)
    name = base_name(path).lstrip(".") or "download"
    return f"vocabulary/{name}" if path.endswith(f"/vocabulary/{name}") else name


def _fetch(url: str, path: Path) -> None:
    if constants.HF_HUB_OFFLINE:
        raise DownloadError(f"could not download {url} (HF_HUB_OFFLINE is set)")
    try:
        with _LimitedBar(desc=path.name, unit="B", unit_scale=True, delay=1e-9) as bar:
            files = pooch.Pooch(path.parent, "", registry={path.name: None}, urls={path.name: url})
            files.fetch(path.name, downloader=pooch.HTTPDownloader(bar, CHUNK_BYTES))
    except OSError as error:
        if error.errno:  # such as a full disk, and not the network
            raise
        raise DownloadError(f"could not download {url} ({error})") from error

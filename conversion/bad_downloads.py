"""A failed download often leaves a web page or a pointer in place of the weights."""

import codecs
from pathlib import Path


class DamageError(ValueError):
    """A file is cut short, corrupt or of the wrong kind, so downloading it again may help."""


_POINTER = b"version https://git-lfs"
_DESCRIPTIONS = {  # by the first bytes of the file
    b"<": "an HTML or XML page, not weights: the download failed",
    _POINTER: "a Git LFS pointer, not weights: run `git lfs pull`",
    b"\x1f\x8b": "compressed with gzip: unpack it first",
}


def require_no_pointer(path: Path, start: bytes) -> None:
    if start.startswith(_POINTER):
        raise DamageError(f"{path} is a Git LFS pointer: run `git lfs pull`")


def describe_bad_download(path: Path) -> str | None:
    """Say what a file holds in place of weights, or return None if it may hold weights."""
    with path.open("rb") as stream:
        start = stream.read(1024).removeprefix(codecs.BOM_UTF8).lstrip()
    if not start:
        return "empty"
    for magic, description in _DESCRIPTIONS.items():
        if start.startswith(magic):
            return description
    return None

"""Unpack an untrusted zip or tar: only plain files, in one folder, up to a limit."""

import bz2
import gzip
import lzma
import re
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple, cast

from .bad_downloads import DamageError

MAX_BYTES = 32 * 2**30
MAX_EXPANSION = 20  # times the archive's size: weights hardly compress
FREE_BYTES = 64 * 2**20  # beyond that, for text, which compresses well
MAX_MEMBERS = 10_000

_DECOMPRESSORS: dict[bytes, Callable[..., IO[bytes] | gzip.GzipFile]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    gzip.BadGzipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    UnicodeError,
    RuntimeError,  # encrypted
    OverflowError,  # an absurd offset
    IndexError,  # an empty name
)


class Member(NamedTuple):
    name: str
    size: int
    content: IO[bytes] | None  # a folder has none


def is_archive(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(262)
    if path.suffix in (".th", ".pkl", ".npz"):  # these formats are zips themselves
        return False
    return start.startswith((b"PK\x03\x04", *_DECOMPRESSORS)) or start.endswith(b"ustar")


def expansion_limit(path: Path) -> int:
    return min(MAX_BYTES, FREE_BYTES + MAX_EXPANSION * path.stat().st_size)


def unpack(path: Path, folder: Path) -> None:
    limit, total = expansion_limit(path), 0
    try:
        for count, (name, size, content) in enumerate(_members(path, limit), start=1):
            target = _path_inside(folder, name)
            if count > MAX_MEMBERS:
                raise ValueError(f"it has more than {MAX_MEMBERS:,} members")
            total += size
            if total > limit:
                raise _too_large(limit)
            if content is not None:
                target.parent.mkdir(parents=True, exist_ok=True)
                with content, target.open("wb") as file:
                    shutil.copyfileobj(content, file, 2**20)
    except _DAMAGE as error:
        raise DamageError(
            f"{path} is damaged, cut short, or neither a zip nor a tar ({error})"
        ) from error
    except (ValueError, OSError) as error:
        raise ValueError(f"{path} cannot be unpacked: {error}") from error


def _path_inside(folder: Path, name: str) -> Path:
    parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".")]
    is_absolute = re.match(r"[/\\]|.:", name)
    if is_absolute or ".." in parts or "\0" in name:
        raise ValueError(f"{name!r} would land outside the archive's folder")
    return folder.joinpath(*parts)


def _too_large(limit: int) -> ValueError:
    return ValueError(f"it expands past {limit:,} bytes, the limit for an archive of its size")


def _not_plain(name: str) -> ValueError:
    return ValueError(f"{name!r} is a link or a device, and only plain files are allowed")


def _members(path: Path, limit: int) -> Iterator[Member]:
    with path.open("rb") as file:
        start = file.peek(8)
        if start.startswith(b"PK"):
            yield from _zip_members(file)
        else:
            stream = _LimitedStream(_decompressed(file, start), limit)
            yield from _tar_members(cast(IO[bytes], stream))  # tarfile needs only its `read`


def _decompressed(file: IO[bytes], start: bytes) -> IO[bytes] | gzip.GzipFile:
    for magic, decompress in _DECOMPRESSORS.items():
        if start.startswith(magic):
            return decompress(file)
    return file


def _zip_members(file: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        for info in archive.infolist():
            if stat.S_ISLNK(info.external_attr >> 16):
                raise _not_plain(info.filename)
            content = None if info.is_dir() else archive.open(info)
            yield Member(info.filename, info.file_size, content)


def _tar_members(stream: IO[bytes]) -> Iterator[Member]:
    with tarfile.open(fileobj=stream, mode="r|", bufsize=2**20) as archive:
        for info in archive:
            if not (info.isfile() or info.isdir()):
                raise _not_plain(info.name)
            yield Member(info.name, max(info.size, 0), archive.extractfile(info))
    while stream.read(2**20):  # the checksum comes last
        pass


class _LimitedStream:
    """Reading past the limit raises an error, so that the limit covers a tar's headers too."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile, limit: int) -> None:
        self.stream, self.limit, self.count = stream, limit, 0

    def read(self, size: int) -> bytes:
        content = self.stream.read(size)
        self.count += len(content)
        if self.count > self.limit:
            raise _too_large(self.limit)
        return content

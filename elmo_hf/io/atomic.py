"""One run owns an output, which appears whole or not at all."""

import errno
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

LOCK, SCRATCH = ".elmo-lock", ".elmo-partial"  # in an output folder, or else beside the output
IS_READ = "is the input, or part of the model: choose another output"
_NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}


@contextmanager
def owning(target: Path, again: str = "run it again") -> Iterator[Path]:
    """Keep other runs from `target`, and yield an empty folder that lasts as long as the block.

    The system frees the lock of a run that is killed, and the next one clears its files away.
    """
    place = target.resolve()
    lock, scratch = (
        place / name if place.is_dir() else place.with_name(f".{place.name}{name}")
        for name in (LOCK, SCRATCH)
    )
    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock, timeout=0):
            try:
                shutil.rmtree(scratch, ignore_errors=True)
                scratch.mkdir()
                yield scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
                with suppress(OSError):  # on Windows it goes when it is freed
                    lock.unlink()
    except Timeout as error:
        advice = "wait for that one to end, or choose another output"
        raise BlockingIOError(f"another run is writing {target}: {advice}") from error
    except Exception as error:
        if not (code := _lack_of_room(error)):
            raise
        cause = f"{os.strerror(code)}. Make room on its disk, then {again}"
        raise OSError(code, cause, str(target)) from error


@contextmanager
def staged(
    target: Path, again: str = "run it again", reads: Sequence[str | Path] = ()
) -> Iterator[Path]:
    """Yield a path for a file or folder, which becomes `target` if the block succeeds.

    It never replaces a read-only file, or one among the files and folders that the run `reads`.
    """
    require_replaceable(target, reads)
    with owning(target, again) as scratch:
        path = scratch / (target.resolve().name or "output")
        yield path
        if path.is_dir() and target.is_dir():
            move_files(path, target)
            return
        if target.is_file():
            shutil.copymode(target, path)
        path.replace(target.resolve())


def is_being_replaced(file: Path) -> bool:
    return file.with_name(f".{file.name}{LOCK}").exists()


def require_replaceable(target: Path, reads: Sequence[str | Path]) -> None:
    if target.exists() and not target.is_file() and not target.is_dir():
        raise ValueError(f"{target} is a device or a pipe: choose a file as the output")
    if not target.is_file():
        return
    if is_among(target, reads):
        raise ValueError(f"{target} {IS_READ}")
    if not (target.stat().st_mode & stat.S_IWUSR and os.access(target, os.W_OK)):
        raise PermissionError(f"{target} is read-only: choose another output")


def is_among(file: Path, sources: Sequence[str | Path]) -> bool:
    """Tell whether a file is one of these, or lies in one of these folders, under any name."""
    status = file.stat()
    return any(os.path.samestat(status, other) for source in sources for other in _statuses(source))


def _statuses(source: str | Path) -> Iterator[os.stat_result]:
    """Yield the status of a file, of each in a folder, or of the file behind standard input."""
    with suppress(OSError):
        if str(source) == "-":
            yield os.fstat(sys.stdin.fileno())
        elif Path(source).is_dir():
            yield from (path.stat() for path in Path(source).rglob("*") if path.is_file())
        else:
            yield Path(source).stat()


def move_files(source: Path, folder: Path) -> None:
    """Fill a folder and do not replace it, since a shell may be in it or it may be a volume."""
    for file in sorted(source.iterdir(), key=lambda path: path.name == "config.json"):  # this last
        file.replace(folder / file.name)


def require_vacant(folder: Path, advice: str = "choose another folder") -> None:
    """Refuse to write a model over anything."""
    if folder.exists() and (not folder.is_dir() or {*os.listdir(folder)} - {LOCK, SCRATCH}):  # noqa: PTH208
        raise FileExistsError(f"{folder} already exists and is not an empty folder: {advice}")


def _lack_of_room(error: BaseException | None) -> int | None:
    """Return the errno of a full disk, if this error or one behind it reports that."""
    while error is not None:
        text = str(error)
        found = re.search(r"(?:os error|errno =) (\d+)", text)  # safetensors' and HDF5's words
        if (code := getattr(error, "errno", None) or (found and int(found[1]))) in _NO_ROOM:
            return int(code or 0)
        if isinstance(error, RuntimeError) and re.search("file write failed|unexpected pos", text):
            return errno.ENOSPC  # torch.save passes none on
        error = error.__cause__ or error.__context__
    return None

"""Read a checkpoint from a path, a URL or a release, and download what it needs."""

from pathlib import Path

from .bad_downloads import DamageError
from .catalogue import Release
from .checkpoint import Checkpoint
from .download import DownloadError, fetch, is_url
from .formats import Name, read_local


def read_checkpoint(
    source: Name | Release, files: dict[str, Name], bilm_only: bool = False, scratch: Name = None
) -> Checkpoint:
    """Read a checkpoint. A release's mirrors are tried in turn, and no damaged download is kept.

    `files` may name the options, weights and vocabulary. Archives are unpacked under `scratch`.
    """
    if isinstance(source, Release):
        mirrors, checksums, path = [source.urls, *source.copies], source.checksums, None
    else:
        source_urls = [str(source)] if is_url(source) else []
        mirrors, checksums, path = [source_urls], {}, source
    file_urls = {kind: str(name) for kind, name in files.items() if is_url(name)}

    failures = []
    for urls in mirrors:
        downloads: list[Path] = []
        try:
            if urls:
                downloads += fetch(urls)
                path = downloads[0] if len(urls) == 1 else downloads[0].parent
            local_files = dict(files)
            for kind, url in file_urls.items():
                [file] = fetch([url])
                downloads.append(file)
                local_files[kind] = file
            checkpoint = read_local(path, local_files, bilm_only, scratch, checksums)
            if urls != mirrors[0]:
                checkpoint.notes.append(f"It was downloaded from a copy, at {urls[0]}")
            return checkpoint
        except DownloadError as error:
            failures.append(str(error))
        except (ValueError, FileNotFoundError) as error:
            if not downloads:
                raise
            if not _is_damage(error):
                folder = downloads[0].parent
                raise ValueError(f"{error}. The download is kept in {folder}") from error
            for file in downloads:
                file.unlink(missing_ok=True)
            if len(mirrors) == 1:
                raise ValueError(f"{error}. The download was not kept") from error
            failures.append(f"{urls[0]} was wrong, and was not kept ({error})")

    out = source.name if isinstance(source, Release) else "OUT"
    raise OSError(
        f"{'; '.join(failures)}. Try again; or fetch these files by hand into a folder, and "
        f"convert that folder with `elmo-hf convert FOLDER {out}`:"
        + "".join(f"\n  {url}" for url in [*mirrors[0], *file_urls.values()])
    )


def _is_damage(error: BaseException | None) -> bool:
    """Tell whether wrong bytes caused an error, so that another download may help."""
    while error is not None:
        if isinstance(error, DamageError):
            return True
        error = error.__cause__
    return False

"""Downloads that show progress, resume, and stay in a cache."""

import hashlib
import http.client
import urllib.error
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from filelock import FileLock
from huggingface_hub import cached_assets_path, constants
from tqdm import tqdm

from .archives import MAX_BYTES
from .checkpoint import base_name

TIMEOUT_SECONDS = 30


def is_url(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def download(urls: Sequence[str]) -> list[Path]:
    """The files, side by side in a folder of their own."""
    key = hashlib.sha256("\n".join(urls).encode()).hexdigest()[:16]
    folder = cached_assets_path("elmo-hf", "downloads", key, assets_dir=constants.HF_ASSETS_CACHE)
    names = (base_name(unquote(urlsplit(url).path)).lstrip(".") for url in urls)
    paths = [folder / (name or "download") for name in names]
    with FileLock(folder / ".lock"):
        for url, path in zip(urls, paths, strict=True):
            try:
                while not path.exists():
                    _fetch(url, path)
            except (OSError, http.client.HTTPException) as error:
                raise OSError(
                    f"could not download {url} ({getattr(error, 'reason', None) or error}). "
                    "Run the command again to resume; or fetch these files by hand into a folder, "
                    "and convert that folder:" + "".join(f"\n  {url}" for url in urls)
                ) from error
    return paths


def _fetch(url: str, path: Path) -> None:
    """One request. If it ends early but has made progress, `path` is not there yet."""
    partial, version = (path.with_name(f".{path.name}.{kind}") for kind in ("partial", "version"))
    headers = {"User-Agent": "elmo-hf"}
    if before := partial.stat().st_size if partial.exists() and version.exists() else 0:
        headers["Range"] = f"bytes={before}-"
        if known := version.read_text():  # if the file has changed since, all of it is sent
            headers["If-Range"] = known
    try:
        request = urllib.request.Request(url, headers=headers)
        response = urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS)
    except urllib.error.HTTPError as error:
        if error.code != 416 or "Range" not in headers:
            raise OSError(f"HTTP {error.code}, {error.reason}") from error
        return partial.unlink()  # it is as long as the file, or longer

    with response:
        if response.headers.get_content_type() == "text/html":
            raise OSError("the server sent a web page")
        done = before if response.status == 206 else 0
        if done and not response.headers.get("Content-Range", "").startswith(f"bytes {done}-"):
            partial.unlink()
            raise OSError("the server resumed at the wrong place")
        total = None if response.length is None else done + response.length
        bar = tqdm(desc=path.name, total=total, initial=done, unit="B", unit_scale=True)
        with bar, partial.open("ab" if done else "wb") as file:
            version.write_text(response.headers["ETag"] or response.headers["Last-Modified"] or "")
            while block := response.read1(2**20):
                if max(file.tell(), total or 0) > MAX_BYTES:
                    raise OSError(f"it is over the limit of {MAX_BYTES:,} bytes")
                bar.update(file.write(block))
    if total in (None, size := partial.stat().st_size):
        partial.replace(path)
        version.unlink()
    elif size <= before:
        raise OSError("the connection broke")

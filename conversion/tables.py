"""Read the files that list a model's words or characters, one on each line."""

import gzip
import zlib
from pathlib import Path

from .bad_downloads import DamageError, require_no_pointer

MAX_TABLE_BYTES = 2**28


def read_table(path: Path) -> list[str]:
    """Read a file's entries. Only line feeds divide them, since any other character may be one."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            content = file.read(MAX_TABLE_BYTES + 1)
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: not valid UTF-8") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DamageError(f"{path} is damaged or cut short ({error})") from None
    require_no_pointer(path, content)
    if len(content) > MAX_TABLE_BYTES:
        raise ValueError(f"{path} is over {MAX_TABLE_BYTES:,} bytes, too large for a vocabulary")
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")

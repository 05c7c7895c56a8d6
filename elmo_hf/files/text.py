"""Lines of text from a file or standard input, however it was saved."""

import codecs
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

MAX_LINE_CHARACTERS = 10_000_000

_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ\x00": lzma.open}
_ENCODINGS = {  # UTF-32 first: its mark begins with UTF-16's
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}
_UNDECODED = re.compile("[\udc80-\udcff]")


def source_name(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def read_lines(path: str | Path) -> Iterator[str]:
    """Yield every line, blank ones too, without its ending. `-` is standard input.

    The file may be gzip or xz, and is UTF-8 unless a byte order mark says otherwise.
    """
    name, number = source_name(path), 0
    with ExitStack() as stack:
        stream: Any = sys.stdin.buffer
        if str(path) != "-":
            stream = stack.enter_context(Path(path).open("rb"))
        try:
            for magic, decompress in _DECOMPRESSORS.items():
                if stream.peek(8).startswith(magic):
                    stream = stack.enter_context(decompress(stream))
            start = stream.peek(8)
            encoding = next((v for k, v in _ENCODINGS.items() if start.startswith(k)), "utf-8")
            text = io.TextIOWrapper(stream, encoding, errors="surrogateescape")
            stack.callback(text.detach)  # or it would close standard input
            # A byte order mark may begin any line, since files get concatenated.
            while line := text.readline(MAX_LINE_CHARACTERS + 2).removeprefix("\ufeff"):
                number += 1
                line = line.rstrip("\n")
                if problem := _problem(line):
                    raise ValueError(f"{name}, line {number}: {problem}")
                yield line
        except (EOFError, UnicodeError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
            raise ValueError(
                f"{name}, after line {number}: the file is damaged or cut short ({error})"
            ) from error


def _problem(line: str) -> str | None:
    if len(line) > MAX_LINE_CHARACTERS:
        return f"more than {MAX_LINE_CHARACTERS:,} characters; put one sentence on each line"
    if "\0" in line:
        return "a NUL byte, so this is not UTF-8 text; save the file as UTF-8"
    if not line.isascii() and (found := _UNDECODED.search(line)):
        return f"byte {ord(found[0]) - 0xDC00:#x} is not valid UTF-8; save the file as UTF-8"
    return None

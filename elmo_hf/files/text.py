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
_ENCODINGS = {  # UTF-32 before UTF-16: its mark begins with the other's
    (codecs.BOM_UTF8,): "utf-8-sig",
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_UNDECODED = re.compile("[\udc80-\udcff]")


def source_name(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def printable(text: str, keep: str = "") -> str:
    """Spell out control characters, which a terminal would obey."""
    return _CONTROL.sub(lambda x: x[0] if x[0] in keep else f"\\x{ord(x[0]):02x}", text)


def read_lines(
    path: str | Path, encoding: str | None = None, endings: bool = False
) -> Iterator[str]:
    """Yield every line, blank ones too, without its ending unless asked. `-` is standard input.

    The file may be gzip or xz. A byte order mark overrides `encoding`, by default UTF-8.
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
            marked = (name for marks, name in _ENCODINGS.items() if start.startswith(marks))
            encoding = next(marked, encoding or "utf-8")
            text = io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline="")
            stack.callback(text.detach)  # or it would close standard input
            while whole := text.readline(MAX_LINE_CHARACTERS + 3):
                number += 1
                # A byte order mark may begin any line, since files get concatenated.
                line = whole.removeprefix("\ufeff").rstrip("\r\n")
                if problem := _problem(line, encoding):
                    raise ValueError(f"{name}, line {number}: {problem}")
                yield whole if endings else line
        except (EOFError, UnicodeError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
            raise ValueError(
                f"{name}, after line {number}: the file is damaged or cut short ({error})"
            ) from error


def _problem(line: str, encoding: str) -> str | None:
    if len(line) > MAX_LINE_CHARACTERS:
        return f"more than {MAX_LINE_CHARACTERS:,} characters; put one sentence on each line"
    name = encoding.upper().removesuffix("-SIG")
    advice = "save the file as UTF-8, or name its --encoding"
    if "\0" in line:
        return f"a NUL byte, so this is not {name} text; {advice}"
    if not line.isascii() and (found := _UNDECODED.search(line)):
        return f"byte {ord(found[0]) - 0xDC00:#x} is not valid {name}; {advice}"
    return None

"""These functions read lines of text however they were saved, and make text safe to show."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

MAX_LINE_CHARACTERS = 10_000_000
MAX_JSON_CHARACTERS = 500_000_000  # annotation tools export a whole project on one line

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {  # by how a file begins
    rb"\x1f\x8b": gzip.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.open,
}
_NOT_TEXT = {
    rb"PK\x03\x04.{26}(\[Content_Types|_rels|docProps|xl/|word/|mimetype)": (
        "a spreadsheet or document in a zip container: save it as CSV or plain text"
    ),
    rb"PK\x03\x04|PK\x05\x06": "a zip archive: unpack it, and give the text file inside",
    rb".{257}ustar[\x00 ]": "a tar archive: unpack it, and give the text file inside",
    rb"7z\xbc\xaf|Rar!\x1a": "a 7z or rar archive: unpack it, and give the text file inside",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard: unpack it with `zstd -d`",
    rb"PAR1\x15": "Parquet, which can be read only from a file of its own, not compressed",
    rb"\xd0\xcf\x11\xe0|%PDF-": "a spreadsheet, document or PDF: save it as CSV or plain text",
}
_ENCODINGS = {  # UTF-32 before UTF-16: its mark begins with the other's
    (codecs.BOM_UTF8,): "utf-8-sig",
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_UNDECODED = re.compile("[\udc80-\udcff]")


def source_name(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def printable(text: str, keep: str = "") -> str:
    """Spell out control characters, which a terminal would obey and XML forbids."""

    def spelled(found: re.Match[str]) -> str:
        code = ord(found[0])
        return found[0] if found[0] in keep else f"\\x{code:02x}" if code < 256 else f"\\u{code:x}"

    return _CONTROL.sub(spelled, text)


def to_json(value: object) -> str:
    """Write JSON on one line, and escape the control characters that the json module leaves."""
    text = json.dumps(value, ensure_ascii=False, default=str)  # a user's table may hold dates
    return _CONTROL.sub(lambda x: f"\\u{ord(x[0]):04x}", text)


def read_lines(
    path: str | Path, encoding: str | None = None, endings: bool = False
) -> Iterator[str]:
    """Yield every line, blank ones too, without its ending unless asked. `-` is standard input.

    The file may be gzip, xz or bzip2. A byte order mark overrides `encoding`, by default UTF-8.
    """
    name, number = source_name(path), 0
    with ExitStack() as stack:
        try:
            text = _open_text(path, encoding, stack)
            while whole := text.readline(MAX_LINE_CHARACTERS + 3):
                number += 1
                limit = MAX_LINE_CHARACTERS
                if len(whole) > limit and re.match(r'\s*\[?\s*[{[]\s*"', whole):
                    limit = MAX_JSON_CHARACTERS
                    whole += "" if whole.endswith("\n") else text.readline(limit)
                # A byte order mark may begin any line, since files get concatenated.
                line = whole.removeprefix("\ufeff").rstrip("\r\n")
                if problem := _problem(line, limit, text.encoding):
                    raise ValueError(f"{name}, line {number}: {problem}")
                yield whole if endings else line
        except (EOFError, UnicodeError, OSError, lzma.LZMAError, zlib.error) as error:
            if getattr(error, "errno", None):  # gzip and bz2 report damage without one
                raise
            raise ValueError(
                f"{name}, after line {number}: the file is damaged or cut short ({error})"
            ) from error


def open_bytes(path: str | Path, stack: ExitStack) -> io.BufferedReader:
    """Open a file or standard input, and decompress it if it is compressed."""
    stream: Any = sys.stdin.buffer  # the buffered readers share no type that has `peek`
    if str(path) != "-":
        stream = stack.enter_context(Path(path).open("rb"))  # noqa: SIM115
    for magic, decompress in _DECOMPRESSORS.items():
        if re.match(magic, stream.peek(16)):
            stream = stack.enter_context(decompress(stream))
    return stream


def _open_text(path: str | Path, encoding: str | None, stack: ExitStack) -> io.TextIOWrapper:
    stream = open_bytes(path, stack)
    start = stream.peek(512)
    for magic, kind in _NOT_TEXT.items():
        if re.match(magic, start, re.DOTALL):
            raise ValueError(f"{source_name(path)} is {kind}")
    marked = (name for marks, name in _ENCODINGS.items() if start.startswith(marks))
    encoding = next(marked, encoding or "utf-8")
    text = io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline="")
    stack.callback(text.detach)  # or it would close standard input
    return text


def _problem(line: str, limit: int, encoding: str) -> str | None:
    if len(line) > limit:
        return f"more than {limit:,} characters; put one sentence on each line"
    name = encoding.upper().removesuffix("-SIG")
    advice = "save the file as UTF-8, or name its --encoding"
    if "\0" in line:
        return f"a NUL byte, so this is not {name} text; {advice}"
    if not line.isascii() and (found := _UNDECODED.search(line)):
        return f"byte {ord(found[0]) - 0xDC00:#x} is not valid {name}; {advice}"
    return None

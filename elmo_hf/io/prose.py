"""Prose comes as plain text, as a web page or as an e-mail. It is read by lines, or whole."""

import email
import email.policy
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

import html_text

from .files import File
from .records import Record
from .text import open_bytes


def line_records(file: File) -> Iterator[Record]:
    return _by_lines(file, file.whole_lines())


def document_records(file: File) -> Iterator[Record]:
    yield Record(file.place(1), {"text": "".join(file.whole_lines())})


def is_html(file: File) -> bool:
    start = file.sample[0] if file.sample else ""
    is_declared = re.match(r"\s*<(!doctype html|html)[\s>]", start, re.IGNORECASE) is not None
    return is_declared or bool(file.suffixes & {".html", ".htm", ".xhtml"})


def html_records(file: File) -> Iterator[Record]:
    return _as_wanted(file, _text_of_a_page("".join(file.whole_lines())))


def is_mail(file: File) -> bool:
    return ".eml" in file.suffixes


def mail_records(file: File) -> Iterator[Record]:
    """Read the subject and the body of a message."""
    with ExitStack() as stack:
        content = open_bytes(file.path, stack).read()
    message = email.message_from_bytes(content, policy=email.policy.default)
    if any(message.iter_attachments()):
        warnings.warn(f"{file.name} has attachments, which are not read", stacklevel=2)
    paragraphs = [str(message["subject"] or "")]
    if body := message.get_body(preferencelist=("plain", "html")):
        charset = body.get_content_charset() or file.reading.encoding or "utf-8"
        body.set_param("charset", charset)
        try:
            text = body.get_content(errors="strict")
        except (LookupError, UnicodeError):
            raise ValueError(f"{file.name}: its body is not valid {charset}") from None
        paragraphs.append(_text_of_a_page(text) if body.get_content_subtype() == "html" else text)
    return _as_wanted(file, "\n\n".join(filter(None, paragraphs)))


def whole_text(file: File) -> str:
    """Read all the prose of a file, for a job that takes each file as one text."""
    read = mail_records if is_mail(file) else html_records if is_html(file) else document_records
    return "".join(f"{values['text']}{values.get('ending', '')}" for _, values in read(file))


def _text_of_a_page(markup: str) -> str:
    return html_text.extract_text(markup) + "\n"


def _as_wanted(file: File, text: str) -> Iterator[Record]:
    """Give the lines of a text if the job reads plain text by lines, and else all of it."""
    if "text" in file.wanted.formats:
        return _by_lines(file, io.StringIO(text, newline=""))
    return iter([Record(file.place(1), {"text": text})])


def _by_lines(file: File, lines: Iterable[str]) -> Iterator[Record]:
    """Keep each line's `ending`, so that a tagged text can be shown as it was."""
    for number, line in enumerate(lines, start=1):
        text = line.rstrip("\r\n")
        values: dict[str, object] = {
            "text": text.removeprefix("\ufeff"),
            "ending": line[len(text) :],
        }
        yield Record(file.place(number), values)

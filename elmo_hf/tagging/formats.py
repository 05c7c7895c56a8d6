"""Showing a tagged document, which arrives as consecutive passages. Each format yields its text."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from html import escape

from ..files.text import printable, to_json
from .tagger import TaggedText

COLOURS = ["#ffd6d6", "#d3f2cf", "#fff0b8", "#d2e3ff", "#f3d6f7", "#c9f1f1"]  # as ANSI's 31 to 36
_USUAL_COLOURS = {"PER": 4, "ORG": 3, "LOC": 1, "MISC": 2}
_HEAD = """<!DOCTYPE html>
<meta charset="utf-8">
<title>Tagged text</title>
<style>
body { white-space: pre-wrap; font: 1rem/2 sans-serif; max-width: 50rem; margin: 2rem auto }
mark { padding: 0.2em; border-radius: 0.3em }
mark::after { content: " " attr(data-type); font-size: 0.7em; font-weight: bold }
</style>
<body>"""


def pieces(passage: TaggedText) -> Iterator[tuple[str, str | None]]:
    """The whole text in parts, each with its entity type or None."""
    done = 0
    for entity in passage.entities:
        yield passage.text[done : entity.start], None
        yield entity.text, entity.type
        done = entity.end
    yield passage.text[done:], None


def as_text(passages: Iterable[TaggedText], colour: bool = False) -> Iterator[str]:
    for passage in passages:
        for text, type_ in pieces(passage):
            text = _shown(text).replace("\r\n", "\n")
            if type_ is None:
                yield text
            elif colour:
                yield f"\x1b[1;{31 + _colour(type_)}m[{text} {printable(type_)}]\x1b[0m"
            else:
                yield f"[{text} {printable(type_)}]"


def as_jsonl(passages: Iterable[TaggedText]) -> Iterator[str]:
    before = 0  # characters in earlier passages
    for passage in passages:
        for sentence in passage.sentences:
            start, end = sentence.offsets[0][0], sentence.offsets[-1][1]
            row = {
                "text": sentence.text,
                "start": before + start,
                "end": before + end,
                "words": sentence.words,
                "labels": sentence.labels,
                "entities": [
                    {**vars(entity), "start": before + entity.start, "end": before + entity.end}
                    for entity in sentence.entities
                ],
            }
            yield to_json(row) + "\n"
        before += len(passage.text)


def as_conll(passages: Iterable[TaggedText]) -> Iterator[str]:
    for sentence in (sentence for passage in passages for sentence in passage.sentences):
        rows = zip(sentence.words, sentence.labels, strict=True)
        yield "".join(f"{printable(word)}\t{printable(label)}\n" for word, label in rows) + "\n"


def as_html(passages: Iterable[TaggedText]) -> Iterator[str]:
    yield _HEAD
    for text, type_ in (piece for passage in passages for piece in pieces(passage)):
        text = escape(_shown(text))
        if type_ is None:
            yield text
        else:
            style = f"background: {COLOURS[_colour(type_)]}"
            yield f'<mark data-type="{escape(printable(type_))}" style="{style}">{text}</mark>'
    yield "</body>\n"


FORMATS: dict[str, Callable[[Iterable[TaggedText]], Iterator[str]]] = {
    "text": as_text,
    "colour": lambda passages: as_text(passages, colour=True),
    "jsonl": as_jsonl,
    "conll": as_conll,
    "html": as_html,
}


def _shown(text: str) -> str:
    """Without control characters, but for tabs and line endings."""
    return "\r\n".join(printable(part, keep="\n\t") for part in text.split("\r\n"))


def _colour(type_: str) -> int:
    return _USUAL_COLOURS.get(type_, zlib.crc32(type_.encode()) % len(COLOURS))

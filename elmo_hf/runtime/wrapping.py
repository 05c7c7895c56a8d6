"""This module tells the line breaks that wrapping made from those that an author meant.

A wrapper breaks a line only when the next word does not fit, so it leaves lines that stop in
mid-sentence at one margin. Headlines and list items have any length, and each begins anew.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from statistics import median_high
from typing import NamedTuple

MAX_PARAGRAPH = 100_000  # characters, past which a line with a stop ends one; past twice that, any
MIN_WIDTH, MAX_WIDTH = 20, 200  # in characters, at which text is ever wrapped
NARROW = 40  # below this width, lines are joined only if their words show that a sentence goes on
OVERLONG = 1.25  # times the usual line: a longer one was not wrapped with the others

# A line is full if the next word would pass this share of the width. It is less than the whole,
# because proportional fonts and wrappers that even out their lines stop early.
FULL, FULL_IF_IT_GOES_ON = 0.9, 0.7

_STOP = re.compile(r"""[.!?:;…。！？؟।]["'”’»“)\]」*_]*(\[\w+\])*$""")  # as in `."` and `.[12]`
_ITEM = re.compile(r"([-*+•·‣◦▪]|\(?(\d{1,2}|[a-z])[.)]|\[\d+\]|[A-Z][\w-]*:)\s")  # or `From: `
_LAYOUT = re.compile(r"#+\s|[>|]|[-=*_~ ]*$|.*\t")  # a heading, a quotation, a rule or a table
_WORD_END = re.compile(r"[\s\u3000-\u9fff]")  # Chinese and Japanese break anywhere

# These words are further signs in English. The other signs serve any language.
_NEVER_LAST = re.compile(r"(,|\b(an?|the|of|and|or|to|in|at|by|for|from|with|Mrs?\.|Dr\.))$")
_OFTEN_FIRST = re.compile(r"(An?|The|This|These|There|He|She|It|We|They|You|In|On|At)\s")


class Line(NamedTuple):
    text: str  # without the white space at either end
    length: int  # with its indent

    @property
    def first_word(self) -> str:
        return _WORD_END.split(self.text, maxsplit=1)[0]

    @property
    def tail(self) -> str:
        """Return the last few characters, so that a search for an ending is quick on any line."""
        return self.text[-20:]

    @property
    def least_width(self) -> int:
        """Return the narrowest width that allows this line. One long word may pass any margin."""
        return 0 if self.text == self.first_word else self.length

    @property
    def has_stop(self) -> bool:
        return bool(_STOP.search(self.tail))

    @property
    def starts_in_lower_case(self) -> bool:
        return self.text[:1].islower() and not _ITEM.match(self.text)


class Break(NamedTuple):
    """A break lies between two lines of a paragraph."""

    number: int  # of the line after it
    before: Line
    after: Line

    @property
    def reach(self) -> int:
        """Return how long the line would be with the next word on it."""
        return self.before.length + 1 + len(self.after.first_word)

    @property
    def is_layout(self) -> bool:
        before, after = self.before.text, self.after.text
        return bool(_LAYOUT.match(before) or _LAYOUT.match(after) or _ITEM.match(after))

    @property
    def goes_on(self) -> bool:
        """Say whether the words on either side show that the sentence continues."""
        if _NEVER_LAST.search(self.before.tail):
            return True
        return not self.before.has_stop and self.after.starts_in_lower_case

    @property
    def is_open(self) -> bool:
        """Say whether neither punctuation nor layout accounts for the break."""
        return (self.goes_on or not self.before.has_stop) and not self.is_layout

    def fits_wrapping_at(self, width: int) -> bool:
        if self.is_layout or max(self.before.least_width, self.after.least_width) > width:
            return False
        if self.goes_on:
            return self.reach > FULL_IF_IT_GOES_ON * width
        if self.is_open and _OFTEN_FIRST.match(self.after.text):  # as after a heading
            return False
        return self.reach > FULL * width


def group_lines(lines: Iterable[str], wrapped: bool | None = None) -> Iterator[list[str]]:
    """Group the lines that wrapping has parted. Every line is in one group, with its ending.

    If `wrapped` is true, a group runs to a blank line, and if it is false, a group is one line.
    By default this is decided for each paragraph.
    """
    if wrapped is None:
        return (group for paragraph in _paragraphs(lines) for group in _unwrap(paragraph))
    return _paragraphs(lines) if wrapped else ([line] for line in lines)


def _paragraphs(lines: Iterable[str]) -> Iterator[list[str]]:
    paragraph: list[str] = []
    size = 0
    for line in lines:
        paragraph.append(line)
        size += len(line)
        limit = MAX_PARAGRAPH if line.rstrip().endswith((".", "!", "?")) else 2 * MAX_PARAGRAPH
        if not line.strip() or size > limit:
            yield paragraph
            paragraph, size = [], 0
    if paragraph:
        yield paragraph


def _unwrap(paragraph: list[str]) -> Iterator[list[str]]:
    lines = [Line(line.strip(), len(line.rstrip())) for line in paragraph]
    breaks = [Break(number, *pair) for number, pair in enumerate(pairwise(lines), start=1)]
    continuing = {x.number for run in _wrapped_runs(lines, breaks) for x in run}
    starts = [number for number in range(len(lines)) if number not in continuing]
    return (paragraph[start:end] for start, end in pairwise([*starts, len(lines)]))


def _wrapped_runs(lines: list[Line], breaks: list[Break]) -> list[list[Break]]:
    """Find the runs of breaks in a paragraph that wrapping made."""
    open_breaks = [x for x in breaks if x.is_open]
    usual = _usual_reach(open_breaks)
    if usual is None:
        return []
    width = max(x.least_width for x in lines if x.least_width <= OVERLONG * usual)
    groups = groupby(breaks, key=lambda x: x.fits_wrapping_at(width))
    runs = [list(run) for fits, run in groups if fits]
    runs = [run for run in runs if _reads_as_prose(run, is_narrow=usual < NARROW)]

    # In a long list, some lines fit by chance. Most do in a paragraph that was wrapped.
    explained = sum(x.is_open for run in runs for x in run)
    unexplained = len(open_breaks) - explained + sum(x.least_width > width for x in lines)
    if explained >= unexplained:
        return runs
    return [run for run in runs if _is_beyond_chance(run)]


def _usual_reach(open_breaks: list[Break]) -> int | None:
    """Estimate where the margin is, from the surest breaks that there are."""
    possible = [x for x in open_breaks if MIN_WIDTH <= x.reach <= MAX_WIDTH]
    surest = [x for x in possible if x.goes_on] or possible
    return median_high(x.reach for x in surest) if surest else None


def _reads_as_prose(run: list[Break], is_narrow: bool) -> bool:
    open_breaks = [x for x in run if x.is_open]
    has_stop = run[-1].after.has_stop
    if any(x.goes_on for x in open_breaks):
        # Lower case shows nothing in a list whose lines all begin so, and have no punctuation.
        has_sentences = has_stop or any(". " in x.before.text for x in run)
        return has_sentences or not open_breaks[0].before.starts_in_lower_case
    # Prose may break before a name, but seldom on every line, as headlines do.
    return has_stop and not is_narrow and 1 <= len(open_breaks) <= 2


def _is_beyond_chance(run: list[Break]) -> bool:
    is_whole = not run[0].before.starts_in_lower_case and run[-1].after.has_stop
    return is_whole and sum(x.goes_on for x in run) >= 2

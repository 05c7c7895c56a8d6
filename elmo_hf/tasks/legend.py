"""A legend gives each label of a page a colour of its own, and says what it means."""

from colorsys import hls_to_rgb
from html import escape

from elmo_hf.io.text import printable

from .result import Result

# These labels have the same colour on every page. No model has both entities and roles.
USUAL_COLOURS = {"LOC": 1, "PER": 2, "MISC": 3, "ORG": 4, "V": 0, "ARG1": 1, "ARG2": 3, "ARG0": 4}
# Steps that are irrational shares of the range keep colours apart, however many there are.
HUE_STEP, LIGHTNESS_STEP = (3 - 5**0.5) / 2, 3**0.5 - 1
LIGHTEST, LIGHTNESS_RANGE = 0.88, 0.14  # black text is clear on all of these
SATURATION = 0.8
# Of a terminal's 256 colours, these can be read on both black and white.
EXTENDED_COLOURS = (208, 200, 100, 69, 35, 131, 93, 31, 172, 161, 65, 98, 166, 24, 175, 70)
TERMINAL_COLOURS = ["31", "32", "35", "33", "34", "36", *(f"38;5;{n}" for n in EXTENDED_COLOURS)]
SHOWN_KEYS = 8  # of those that have one meaning


class Legend:
    """A legend grows as labels are met, so that results can be written as they come."""

    def __init__(self) -> None:
        self.other_colours: dict[str, int] = {}
        self.meanings: dict[str, str] = {}

    def add(self, result: Result, key: str) -> None:
        if key not in self.meanings:
            self.meanings[key] = result.explain(key)

    def background(self, key: str) -> str:
        """Return the colour for a page, as CSS writes it."""
        number = self._number(key)
        lightness = LIGHTEST - LIGHTNESS_RANGE * (number * LIGHTNESS_STEP % 1)
        parts = hls_to_rgb(number * HUE_STEP % 1, lightness, SATURATION)
        return "#" + "".join(f"{round(255 * part):02x}" for part in parts)

    def terminal_colour(self, key: str) -> str:
        """Return the colour as an ANSI code. A terminal has few, so they come round again."""
        return TERMINAL_COLOURS[self._number(key) % len(TERMINAL_COLOURS)]

    def as_html(self) -> str:
        keys_by_meaning: dict[str, list[str]] = {}
        for key, meaning in self.meanings.items():
            keys_by_meaning.setdefault(meaning, []).append(key)
        entries = "".join(self._entry(keys, meaning) for meaning, keys in keys_by_meaning.items())
        return f'<dl class="legend">{entries}</dl>'

    def _entry(self, keys: list[str], meaning: str) -> str:
        samples = " ".join(
            f'<dt style="background: {self.background(key)}">{escape(printable(key))}</dt>'
            for key in keys[:SHOWN_KEYS]
        )
        more = f"and {len(keys) - SHOWN_KEYS:,} more: " if len(keys) > SHOWN_KEYS else ""
        return f"<div>{samples}<dd>{more}{escape(printable(meaning))}</dd></div>"

    def _number(self, key: str) -> int:
        if key in USUAL_COLOURS:
            return USUAL_COLOURS[key]
        first_free = 1 + max(USUAL_COLOURS.values()) + len(self.other_colours)
        return self.other_colours.setdefault(key, first_free)

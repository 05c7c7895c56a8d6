"""A table's cell may hold a list or a dictionary, as pandas, NumPy or JSON writes one."""

import ast
import json
import re
from contextlib import suppress

from .objects import plain

_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_NUMBER = r"-?\d+\.?\d*(?:e[-+]?\d+)?"
_TOKEN = re.compile(
    rf"(?P<item>{_STRING}|{_NUMBER})(?P<gap>\s+(?=['\"\d-]))?|,\s*dtype=\w+|[\w.]+\("
)


def parse_literal(cell: object) -> object:
    """Return the list or dictionary that a cell spells. Any other value is returned as it is."""
    if not isinstance(cell, str) or cell[:1] + cell[-1:] not in ("[]", "{}", "()"):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        value = ast.literal_eval(_TOKEN.sub(_as_python, cell))
        if isinstance(value, list | tuple | set | dict):
            return sorted(value) if isinstance(value, set) else plain(value)
    return cell


def _as_python(token: re.Match[str]) -> str:
    """Undo NumPy's spelling: `array(...)`, its `dtype`, and items without commas between them."""
    if token["item"]:
        return token["item"] + ("," if token["gap"] else "")
    return "(" if token[0].endswith("(") else ""

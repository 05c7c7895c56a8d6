"""An option is declared once, as a field of a dataclass. Its flag, keyword and help follow."""

import inspect
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, fields
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")


class Rule(NamedTuple):
    """A rule says which values an option takes."""

    convert: Callable[[Any], object]  # from a flag's text or a keyword's value
    wanted: str  # for an error message
    allows: Callable[[Any], bool] = lambda _: True
    placeholder: str = "NAME"  # in a command's help
    is_repeatable: bool = False  # whether the flag may be given several times


def one_of(*choices: str) -> Rule:
    return Rule(str, f"one of {', '.join(choices)}", choices.__contains__, "|".join(choices))


NAME = Rule(str, "a name")
FLAG = Rule(bool, "True or False")
POSITIVE = Rule(float, "a number above 0", lambda x: 0 < x < math.inf, "X")
FRACTION = Rule(float, "a number from 0 to below 1", lambda x: 0 <= x < 1, "X")
WHOLE = Rule(int, "a whole number above 0", lambda n: n >= 1, "N")
SEED = Rule(int, "a 32-bit whole number", lambda n: 0 <= n < 2**32, "N")


class Option(NamedTuple):
    field: str
    keyword: str
    flag: str
    default: object
    rule: Rule
    meaning: str

    def check(self, given: object) -> object:
        """Return `given` as a plain value, which a run's record can hold."""
        try:
            value = self.rule.convert(given)
            is_exact = value == given or not isinstance(value, int | float)  # 2.5 is not 2
            if is_exact and self.rule.allows(value):
                return value
        except (TypeError, ValueError, OverflowError):
            pass
        raise ValueError(f"{self.keyword} must be {self.rule.wanted}, not {given!r}")


def option(default: Value, rule: Rule, meaning: str, keyword: str = "", flag: str = "") -> Value:
    """Declare a field as an option. Its keyword and its flag are named after it by default."""
    metadata = {"rule": rule, "meaning": meaning, "keyword": keyword, "flag": flag}
    return field(default=default, metadata=metadata)


def options_of(group: type, *keywords: str) -> list[Option]:
    """List the options of a dataclass: those with these keywords, or else all."""
    options = {}
    for member in fields(group):
        keyword = member.metadata["keyword"] or member.name
        flag = member.metadata["flag"] or flag_for(keyword)
        rule, meaning = member.metadata["rule"], member.metadata["meaning"]
        options[keyword] = Option(member.name, keyword, flag, member.default, rule, meaning)
    return [options[keyword] for keyword in keywords or options]


def flag_for(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def given(keywords: Mapping[str, object], options: Sequence[Option]) -> dict[str, Any]:
    """Pick these options from a call's keywords, check them, and name them by their fields.

    A value of None counts as not given.
    """
    present = [x for x in options if keywords.get(x.keyword) is not None]
    return {x.field: x.check(keywords[x.keyword]) for x in present}


def takes(
    *options: Option,
) -> Callable[[Callable[Arguments, Value]], Callable[Arguments, Value]]:
    """Declare which options a function takes as `**options`.

    They then show in its signature and its docstring, and any other keyword is refused.
    """

    def decorate(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
        signature = _with_keywords(inspect.signature(function), options)

        @wraps(function)
        def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
            unknown = [name for name in keywords if name not in signature.parameters]
            if unknown:
                known = ", ".join(x.keyword for x in options)
                raise TypeError(f"there is no option {unknown[0]!r}: choose from {known}")
            return function(*arguments, **keywords)

        lines = [f"    {x.keyword}: {x.meaning[0].upper()}{x.meaning[1:]}." for x in options]
        call.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Options:", *lines])
        call.__signature__ = signature  # type: ignore[attr-defined]
        return call

    return decorate


def warn_of_no_effect(keyword: str, why: str) -> None:
    warnings.warn(f"{keyword} ({flag_for(keyword)}) has no effect {why}", stacklevel=3)


def _with_keywords(signature: inspect.Signature, options: Sequence[Option]) -> inspect.Signature:
    parameters = [x for x in signature.parameters.values() if x.kind != x.VAR_KEYWORD]
    parameters += [
        inspect.Parameter(x.keyword, inspect.Parameter.KEYWORD_ONLY, default=x.default)
        for x in options
        if x.keyword not in signature.parameters
    ]
    return signature.replace(parameters=parameters)

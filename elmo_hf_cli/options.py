"""These functions make a command's flags from the options that `elmo_hf_settings` declares."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import Any

from elmo_hf_settings.options import FLAG, Option, Rule


def add_options(parser: ArgumentParser, *options: Option) -> None:
    """Add a flag for each option. One that is not given is None, so that the job can tell."""
    for option in options:
        if option.rule is FLAG:
            parser.add_argument(option.flag, action="store_true", default=None, help=option.meaning)
            continue
        default = "" if option.default in (None, ()) else f" (default: {option.default})"
        parser.add_argument(
            option.flag,
            dest=option.keyword,
            action="extend" if option.rule.is_repeatable else "store",
            type=parser_for(option.rule),
            metavar=option.rule.placeholder,
            help=option.meaning + default,
        )


def keywords(arguments: Namespace, *options: Option) -> dict[str, Any]:
    """Turn the flags of these options into the keywords of a job."""
    return {option.keyword: getattr(arguments, option.keyword) for option in options}


def parser_for(rule: Rule) -> Callable[[str], object]:
    """Make the function with which argparse reads a flag's value."""

    def number(text: str) -> object:  # argparse shows this name if `convert` fails
        value = rule.convert(text)
        if not rule.allows(value):
            raise ArgumentTypeError(f"{text} is not {rule.wanted}")
        return value

    return number

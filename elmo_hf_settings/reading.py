"""This module declares the options that say how to read a user's data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .options import FLAG, NAME, Rule, one_of, option, options_of

SINGLE, MULTIPLE, REGRESSION = PROBLEM_TYPES = (
    "single_label_classification",
    "multi_label_classification",
    "regression",
)


def listed(columns: str | int | Iterable[str | int] | None) -> list[str]:
    """List the columns of an option that may be given once, several times or not at all."""
    if isinstance(columns, str | int):
        return [str(columns)]
    return [] if columns is None else [str(column) for column in columns]


def _listed_names(names: str | Iterable[str]) -> list[str]:
    """List names that may come as one string, with commas or else spaces between them."""
    if isinstance(names, str):
        return [name.strip() for name in names.split("," if "," in names else None)]
    return listed(names)


def _is_an_encoding(name: str) -> bool:
    try:
        "a".encode(name)
    except LookupError:
        return False
    return True


_COLUMN = "a heading, a JSON key or a number from 1"
COLUMN = Rule(str, _COLUMN, placeholder="C")
COLUMNS = Rule(listed, _COLUMN, placeholder="C", is_repeatable=True)
NAMES = Rule(_listed_names, "a list of names", placeholder="A,B,...")
ENCODING = Rule(str, "a text encoding", _is_an_encoding)


@dataclass(frozen=True)
class ReadOptions:
    """These options say how to read a source. The lists below say which job takes which."""

    input_format: str | None = option(
        None, NAME, "the format of the files, such as csv or jsonl; by default they show it"
    )
    encoding: str | None = option(
        None, ENCODING, "the encoding of the files, such as cp1252; by default UTF-8"
    )
    text_columns: Sequence[str] = option(
        (), COLUMNS, f"the column of the text, or two for a pair: {_COLUMN}", keyword="text_column"
    )
    word_column: str | None = option(None, COLUMN, f"the column of the words: {_COLUMN}")
    group_columns: Sequence[str] = option(
        (),
        COLUMNS,
        "with --word-column, the column that says which text a word belongs to; or several",
        keyword="group_column",
    )
    label_columns: Sequence[str] = option(
        (),
        COLUMNS,
        "the column of the labels, or a key in CoNLL-U's last column; or several columns of 0 "
        "and 1, one for each label",
        keyword="label_column",
    )
    label_names: Sequence[str] = option((), NAMES, "the labels that the numbers from 0 stand for")
    scheme: str | None = option(
        None, one_of("io"), "with io, each run of a bare type such as PER is one entity"
    )
    problem_type: str | None = option(
        None,
        one_of(*PROBLEM_TYPES)._replace(placeholder="NAME"),
        f"what a text's label is: {', '.join(PROBLEM_TYPES)}; by default the labels show it",
    )
    allow_unknown_labels: bool = option(
        False, FLAG, "count a label that the model lacks as missed, and not as an error"
    )
    pretokenized: bool = option(False, FLAG, "split text into words at white space alone")
    lines: bool = option(False, FLAG, "take each line or record as one sentence")
    wrapped: bool | None = option(
        None,
        FLAG,
        "take all text as wrapped, so that a single line break never ends a sentence; by default "
        "this is decided for each paragraph",
    )
    language: str | None = option(
        None, NAME, "the language whose rules find sentences, such as de; by default the model's"
    )
    question: str | None = option(
        None, NAME, "the question to ask of each passage; by default each record has its own"
    )

    @property
    def columns(self) -> list[str]:
        """List every column that the user has named."""
        of_words = [*listed(self.word_column), *self.group_columns]
        return [*of_words, *self.text_columns, *self.label_columns]


FILE_OPTIONS = options_of(ReadOptions, "text_column", "input_format", "encoding")
TEXT_OPTIONS = [*FILE_OPTIONS, *options_of(ReadOptions, "pretokenized")]
SENTENCE_OPTIONS = options_of(ReadOptions, "lines", "wrapped", "language")
SURPRISAL_OPTIONS = TEXT_OPTIONS + options_of(
    ReadOptions, "word_column", "group_column", "language"
)
QUESTION_OPTIONS = options_of(ReadOptions, "question")
LABELLED_OPTIONS = TEXT_OPTIONS + options_of(
    ReadOptions, "word_column", "label_column", "label_names", "scheme", "problem_type"
)
SCORING_OPTIONS = LABELLED_OPTIONS + options_of(ReadOptions, "allow_unknown_labels")

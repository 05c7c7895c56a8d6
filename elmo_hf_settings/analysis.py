"""This module declares the tasks that `analyse` runs together."""

from typing import NamedTuple

from .reading import SENTENCE_OPTIONS, TEXT_OPTIONS


class Part(NamedTuple):
    task: str  # in the table of tasks
    bundled: str  # the name of its default model


PARTS = {
    "pos": Part("tagging", "pos"),
    "entities": Part("tagging", "tagger"),
    "roles": Part("roles", "roles"),
    "coreference": Part("coreference", "resolver"),
}
ANALYSIS_OPTIONS = TEXT_OPTIONS + SENTENCE_OPTIONS
ANALYSIS_FORMATS = ("jsonl", "html", "text", "colour")  # the first is the default

"""Read the list of published models from catalogue.yaml."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import yaml

CATALOGUE = Path(__file__).with_name("catalogue.yaml")


@dataclass(frozen=True)
class RecordedOutput:
    """Someone has printed these `values` with the original tool. catalogue.yaml has the details."""

    source: str
    calls: list[str]
    measure: Literal["sum", "start", "distance"]
    layer: int | Literal["average", "each"]
    values: list[float]
    word: int = 0
    tolerance: float = 1e-4


@dataclass(frozen=True)
class Release:
    name: str
    description: str
    language: str | None  # ISO 639
    urls: list[str]
    publisher: str
    license: str  # as the Hub spells it
    terms: str
    citation: str
    split: str = "words"
    copies: list[list[str]] = field(default_factory=list)  # other `urls` for the same model
    checksums: dict[str, str] = field(default_factory=dict)  # by a file's name, also in an archive
    recorded: list[RecordedOutput] = field(default_factory=list)


def releases() -> dict[str, Release]:
    found = {}
    for family in yaml.safe_load(CATALOGUE.read_text(encoding="utf-8")):
        members = family.pop("releases")
        for name, overrides in members.items():
            entry = {**family, **overrides}
            original = {"address": entry.pop("address"), "files": entry.pop("files")}
            others = [{"address": x} if isinstance(x, str) else x for x in entry.pop("copies", [])]
            places = [original, *(original | other for other in others)]
            urls, *copies = ([x["address"] + file for file in x["files"]] for x in places)
            recorded = [RecordedOutput(**output) for output in entry.pop("recorded", [])]
            found[name] = Release(name=name, urls=urls, copies=copies, recorded=recorded, **entry)
    return found

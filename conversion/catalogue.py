"""The published releases, which are listed in catalogue.yaml."""

from dataclasses import dataclass
from pathlib import Path

import yaml

CATALOGUE = Path(__file__).with_name("catalogue.yaml")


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


def releases() -> dict[str, Release]:
    found = {}
    for family in yaml.safe_load(CATALOGUE.read_text(encoding="utf-8")):
        address, members = family.pop("address"), family.pop("releases")
        for name, entry in members.items():
            urls = [address + file for file in entry.pop("files")]
            found[name] = Release(name=name, urls=urls, **{**family, **entry})
    return found

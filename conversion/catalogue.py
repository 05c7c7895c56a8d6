"""Read the list of published models from catalogue.yaml."""

from dataclasses import dataclass, field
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
    copies: list[list[str]] = field(default_factory=list)  # other `urls` for the same files
    checksums: dict[str, str] = field(default_factory=dict)  # by a file's name, also in an archive


def releases() -> dict[str, Release]:
    found = {}
    for family in yaml.safe_load(CATALOGUE.read_text(encoding="utf-8")):
        members = family.pop("releases")
        for name, overrides in members.items():
            entry = {**family, **overrides}
            files, address = entry.pop("files"), entry.pop("address")
            urls = [address + file for file in files]
            copies = [[mirror + file for file in files] for mirror in entry.pop("copies", [])]
            found[name] = Release(name=name, urls=urls, copies=copies, **entry)
    return found

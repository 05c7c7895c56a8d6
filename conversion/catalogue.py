"""The published releases, which are listed in catalogue.yaml."""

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
        for name, own in members.items():
            entry = {**family, **own}
            files, addresses = entry.pop("files"), [entry.pop("address"), *entry.pop("copies", [])]
            urls, *copies = ([address + file for file in files] for address in addresses)
            found[name] = Release(name=name, urls=urls, copies=copies, **entry)
    return found

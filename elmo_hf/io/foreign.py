"""Some formats would pass for a broken table. They are known here, to be refused by name."""

import re

from .files import File

_BY_A_LINE = {  # a pattern that one of the first lines matches
    r"\d+\|t\|.*": "PubTator",
    r"(\d+ )?\S.* \|\|\| [BO].*": "deep_srl's lines of words, ||| and labels",
    r"<\?xml .*|<DOC( .*)?>": "XML",
    r"ID\tText\tPronoun\t.*": "GAP, which marks one pronoun a text and no other mentions",
    r"#FORMAT=WebAnno.*": "webanno",
    r"@(relation|RELATION) .*": "Weka's ARFF",
}
TESTED_LINES = 3


def unread_format(file: File) -> str | None:
    if file.path.suffix.lower() == ".ann" and "brat" not in file.wanted.formats:
        return "brat"
    for pattern, name in _BY_A_LINE.items():
        fits = any(re.fullmatch(pattern, line[:10_000]) for line in file.sample[:TESTED_LINES])
        if fits and name not in file.wanted.formats:
            return name
    return None

"""This module finds e-mail and web addresses, whose parts a tagger would take for names."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from elmo_hf.model.tokenization_elmo import Offsets
from elmo_hf.tasks.spans import Span

_PATH = r"[^\s<>\"，。、]*[\w/]"
ADDRESS = re.compile(
    r"(?<![\w.+-])(?:"
    rf"(?i:[a-z]+://|www\.|mailto:){_PATH}"
    r"|[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
    rf"|[\w.-]{{1,253}}\.[a-z]{{2,6}}/{_PATH})"  # a bare example.com may be a company's name
)
_NAME_TYPES = ("PER", "ORG", "LOC", "GPE", "MISC")


def outside_addresses(spans: list[Span], text: str, words: Sequence[Offsets]) -> Iterator[Span]:
    """Cut the words of addresses out of the spans of a sentence.

    A span that is no name, such as one of a type EMAIL, keeps an address that it covers whole.
    """
    if not spans:
        return
    found = ADDRESS.finditer(text, words[0][0], words[-1][1])
    addresses = [_words_touching(address.span(), words) for address in found]
    for span in spans:
        indices = range(span.start, span.end)
        cut = [x for x in addresses if is_name(span.type) or not x.issubset(indices)]
        cut_words = {index for address in cut for index in address}
        for is_cut, group in groupby(indices, key=cut_words.__contains__):
            if not is_cut:
                kept = list(group)
                yield Span(kept[0], kept[-1] + 1, span.type)


def is_name(type_: str) -> bool:
    return type_.upper().startswith(_NAME_TYPES)


def _words_touching(place: Offsets, words: Sequence[Offsets]) -> set[int]:
    return {i for i, (start, end) in enumerate(words) if start < place[1] and end > place[0]}

"""Corpora differ in what they take for a word. A model splits raw text as its own corpus did."""

import re
from collections.abc import Sequence
from typing import NamedTuple

MIN_HYPHENS = 5  # fewer do not show how a corpus was split
SPLIT_RATIO = 2  # a hyphen that stands alone may also be a dash


class WordStyle(NamedTuple):
    """A style adds these parts to the pattern of `word_pattern.py`."""

    links: Sequence[str]  # signs that stay inside a word
    words: Sequence[str] = ()  # taken whole, before any other rule is tried
    prefix: str = ""  # which stays with the word after it


_END = r"(?![\p{L}\p{M}\p{N}])"
_PREFIXES = "anti co counter e ex inter mid multi neo non over post pre pro re semi sub un vice"
_SHARED_LINKS = [
    r"(?<=\p{N})[:/](?=\p{N})",  # 5:30, 9/11
    r"(?<=\p{Lu})&(?=\p{Lu})",  # AT&T
]
_SHARED_WORDS = [
    r"(?i:https?://|www\.)[!#-;=?-~]{0,2000}[a-zA-Z0-9/]",
    r"[a-zA-Z0-9](?>[a-zA-Z0-9._+-]{0,63})@[a-zA-Z0-9-]{1,63}(?:\.[a-zA-Z0-9-]{1,63}){1,8}",
    rf"(?i:can(?=not{_END})|gon(?=na{_END})|got(?=ta{_END}))",
    rf"(?i:do|does|did|is|was|are|ca|wo|could|would|should|have|has)(?=(?i:nt){_END})",
]

STYLES = {
    "plain": WordStyle(links=["-"]),  # state-of-the-art
    "treebank": WordStyle(  # as the English Web Treebank and OntoNotes: London - based
        links=_SHARED_LINKS,
        words=[
            *_SHARED_WORDS,
            rf"(?:[0-9]{{1,5}}(?:-[0-9]{{1,5}}){{2,4}}|[0-9]{{3}}-[0-9]{{4}}){_END}",  # 555-0199
            r"[!?]{2,100}|[-=_*]{2,1000}",
        ],
        prefix=rf"(?:(?i:{_PREFIXES.replace(' ', '|')})-(?=\p{{Ll}}))?",  # e-mail, not ex-Google
    ),
    "spacy": WordStyle(  # which AllenNLP gave to its models
        links=[*_SHARED_LINKS, r"(?<=\p{L})-(?=\p{N})"],  # F-16
        words=_SHARED_WORDS,
    ),
}

_HYPHENATED = re.compile(r"[^\W\d]-[^\W\d]")


def style_for(words: Sequence[str], usual: str = "plain") -> str:
    """Choose the style in which these words were split, or `usual` if they do not contradict it."""
    kept = sum(1 for word in words if _HYPHENATED.search(word))
    triples = zip(words, words[1:], words[2:], strict=False)
    split = sum(sign == "-" and left.isalpha() and right.isalpha() for left, sign, right in triples)
    if max(kept, split) < MIN_HYPHENS:
        return usual
    if split < SPLIT_RATIO * kept:
        return "plain"
    return "treebank" if usual == "plain" else usual


def require_style(style: str) -> None:
    if style not in STYLES:
        raise ValueError(f"word_style must be one of {tuple(STYLES)}, not {style!r}")

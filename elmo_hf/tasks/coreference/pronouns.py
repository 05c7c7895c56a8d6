"""These rules of English put the name of each cluster in place of its pronouns.

Only the third person is replaced, since "I" and "you" would need another form of their verb.
"""

import re
from collections.abc import Iterable, Sequence

from elmo_hf.model.tokenization_elmo import Offsets

PERSONAL = {"he", "him", "she", "her", "it", "they", "them"}
POSSESSIVE = {"his", "hers", "its", "their", "theirs"}
_NAMELESS = re.compile(
    r"(?i)he|him|his|she|hers?|its?|they|them|theirs?|i|me|my|mine|we|us|ours?|you|yours?|thou|thee"
    r"|thy|\w+sel(f|ves)|this|that|these|those|who|whom|whose|which|one|here|there|['’]?em"
)
# Before a sign or any of these words, "her" is an object. Before others it is a possessive.
_AFTER_AN_OBJECT = re.compile(
    r"(?i)\s*(?:$|[^\w\s\"“‘$£]|(?:a|an|the|this|that|these|those|some|any|all|no|his|her|my|your|our"
    r"|their|and|but|or|so|as|if|when|while|because|since|than|how|what|where|why|who|whether|until"
    r"|to|in|into|on|at|of|for|from|with|without|by|about|after|before|over|through|like|up|down"
    r"|out|off|away|again|there|here|now|then|too|not|once|alone|today|yesterday|tomorrow"
    r"|i|he|she|it|we|you|they|is|was|be|go|come|have|had|would|will|feel|know|something|anything"
    r")(?![\w-]))"
)
_CLITIC = re.compile(r"(?i)['’](re|ve|ll)\b")
_FULL_VERBS = {"re": " are", "ve": " have", "ll": " will"}
_DESCRIPTION = re.compile(r"(?s)(?:,\s|\s*[(—]|\s(?:who|whom|whose|which|that)\s).*")
_POSSESSIVE_END = re.compile(r"\s?['’]s$|(?<=s)['’]$")
_DETERMINER = re.compile(r"(?:The|An?|This|That|These|Those|His|Her|Its|Their|My|Our|Your|Some)\s")


def require_english(language: str | None) -> None:
    if language and not re.match(r"(?i)en\b", language.replace("_", "-")):
        raise ValueError(f"pronouns are replaced only in English, and the model is for {language}")


def with_names(text: str, clusters: Iterable[Sequence[Offsets]]) -> str:
    """Replace the pronouns of every cluster that has a mention of another kind."""
    places: dict[Offsets, Offsets] = {}  # of the name for each pronoun
    for cluster in clusters:
        if name := _best_name(text, cluster):
            pronouns = (x for x in cluster if _word(text, x) in PERSONAL | POSSESSIVE)
            places |= dict.fromkeys(pronouns, name)

    pieces, done = [], 0
    for (start, end), name in sorted(places.items()):
        pieces += [text[done:start], _in_place_of(text, (start, end), _spelled(text, name, places))]
        done = end
        if clitic := _CLITIC.match(text, end):  # they're
            pieces.append(_FULL_VERBS[clitic[1].lower()])
            done = clitic.end()
    return "".join([*pieces, text[done:]])


def _word(text: str, place: Offsets) -> str:
    """Return a mention in lower case. The capitals of "IT" or "US" make a name, and are kept."""
    mention = text[place[0] : place[1]]
    return mention if mention in ("IT", "US", "WHO") else mention.lower()


def _best_name(text: str, cluster: Sequence[Offsets]) -> Offsets | None:
    """Choose the first proper name, or else the first noun phrase, without its description."""
    names = []
    for start, end in sorted(cluster):
        name = _POSSESSIVE_END.sub("", _DESCRIPTION.sub("", text[start:end]))
        place = (start, start + len(name))
        if name and (_word(text, place).isupper() or not _NAMELESS.fullmatch(name)):
            names.append((place, name))
    proper = [place for place, name in names if _is_proper(name)]
    return next(iter(proper or [place for place, _ in names]), None)


def _is_proper(name: str) -> bool:
    words = name.split()
    is_described = any(word.islower() and len(word) > len("the") for word in words)
    return words[-1][0].isupper() and not is_described


def _spelled(text: str, name: Offsets, places: dict[Offsets, Offsets]) -> str:
    """Write a name on one line. In "his sister", the pronoun is replaced too."""
    start, end = name
    first_word = (start, start + len(text[start:end].split()[0]))
    spelled = text[start:end]
    owner = places.get(first_word, name)
    if owner != name:
        spelled = (
            _in_place_of(text, first_word, text[owner[0] : owner[1]]) + text[first_word[1] : end]
        )
    return " ".join(spelled.split())


def _in_place_of(text: str, pronoun: Offsets, name: str) -> str:
    """Give a name the capital and the case of a pronoun."""
    start, end = pronoun
    if text[start].isupper():
        name = name[0].upper() + name[1:]
    elif _DETERMINER.match(name):
        name = name[0].lower() + name[1:]
    word = _word(text, pronoun)
    if word in POSSESSIVE or (word == "her" and not _AFTER_AN_OBJECT.match(text, end)):
        is_plural = word.startswith("their") and name.endswith("s")
        return name + ("'" if is_plural else "'s")
    return name

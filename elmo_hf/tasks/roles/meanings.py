"""A page's legend explains PropBank's roles in these words."""

import re

MEANINGS = {
    "V": "the predicate: the action, event or state",
    "ARG0": "who or what does it",
    "ARG1": "whom or what it is done to or said of",
    "ARG2": "often the receiver, the means or the quality",
    "ARG3": "often the starting point, or for whom",
    "ARG4": "often the end point",
    "ARG5": "a further part in this predicate's event",
    "ARGA": "who makes the doer act",
    "ARGM-ADJ": "a description of a noun",
    "ARGM-ADV": "a condition or a comment",
    "ARGM-CAU": "the cause",
    "ARGM-COM": "with whom",
    "ARGM-CXN": "a part of a construction, such as a comparison",
    "ARGM-DIR": "the direction",
    "ARGM-DIS": "a link to the rest of the text",
    "ARGM-DSP": "quoted speech",
    "ARGM-EXT": "how much",
    "ARGM-GOL": "the goal",
    "ARGM-LOC": "where",
    "ARGM-LVB": "a light verb, as in 'take a walk'",
    "ARGM-MNR": "how",
    "ARGM-MOD": "a modal verb, such as 'can'",
    "ARGM-NEG": "the negation",
    "ARGM-PNC": "the purpose",
    "ARGM-PRD": "the state that a participant is in",
    "ARGM-PRP": "the purpose",
    "ARGM-PRR": "what a light verb stands for, as 'walk' in 'take a walk'",
    "ARGM-REC": "a word such as 'themselves' or 'together'",
    "ARGM-TMP": "when",
}


def meaning_of(role: str) -> str | None:
    if role.startswith("C-"):
        return f"a further piece of {role.removeprefix('C-')}"
    if role.startswith("R-"):
        return f"a word that refers to {role.removeprefix('R-')}, such as 'which'"
    return MEANINGS.get(re.sub("^A(?!RG)", "ARG", role))  # CoNLL-2005 writes A0 and AM-TMP

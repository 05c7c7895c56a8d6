"""A page's legend explains the usual types of entity and parts of speech in these words."""

MEANINGS = {
    # CoNLL-2003
    "PER": "a person",
    "ORG": "an organisation",
    "LOC": "a place",
    "MISC": "another name",
    # OntoNotes, where the name alone does not say
    "FAC": "a building or a road",
    "GPE": "a country, state or city",
    "NORP": "a national, religious or political group",
    # Universal Dependencies
    "ADJ": "an adjective",
    "ADP": "a preposition or a postposition",
    "ADV": "an adverb",
    "AUX": "an auxiliary verb",
    "CCONJ": "a conjunction such as 'and'",
    "DET": "a determiner",
    "INTJ": "an interjection",
    "NOUN": "a noun",
    "NUM": "a number",
    "PART": "a particle",
    "PRON": "a pronoun",
    "PROPN": "a proper noun",
    "PUNCT": "punctuation",
    "SCONJ": "a conjunction such as 'if'",
    "SYM": "a symbol",
    "VERB": "a verb",
}

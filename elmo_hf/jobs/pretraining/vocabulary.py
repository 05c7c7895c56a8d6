"""This module counts a corpus's words, and chooses those that a softmax will predict.

A vocabulary is published with its model, so addresses and long numbers are left out of it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from elmo_hf.model.tokenization_elmo import UNKNOWN_WORD, ElmoTokenizer
from elmo_hf.model.word_pattern import UNSPACED

SPECIAL_WORDS = ["<S>", "</S>", UNKNOWN_WORD]
MAX_DIGITS = 4  # in a word of the vocabulary: a year, but no postcode or account number
RELIABLE_COUNT = 5  # below it, a count says little about a word's rank
NEW_LANGUAGE = 0.25  # of a text's words are unknown, at least
RUNS_AT_ONCE = 50  # that the tokenizer splits in one call

# The tokenizer cuts an address into pieces that look harmless, so it is found in the whole line.
# The optional spaces match one that has been cut up already, as in pretokenized text.
_NAME = rf"(?:[^\W{UNSPACED}]|[.+%'-])"
_TAIL = rf"[^\s{UNSPACED}]*"
_PATH = rf"(?: [/?=&#] [^\s{UNSPACED}]+)*"
_PATTERNS = [
    rf"(?:mailto:)?{_NAME}+(?:@{_NAME}+| ?@ ?{_NAME}+\.{_NAME}+)",  # an e-mail address
    rf"(?:{_NAME}+ ?: ?/ ?/ ?|(?i:www)\.){_TAIL}{_PATH}",  # a web address
    rf"{_NAME}+\.(?:[a-z]{{2}}|[A-Z]{{2}}){_TAIL}{_PATH}",  # a bare domain
    rf"{_NAME}*\d{{3}}(?:[ ()/-]{{1,3}}\d{{3,}})+",  # a number in groups, as on a bank card
]
_ADDRESS_OR_NUMBER = re.compile(rf"(?<!{_NAME})(?:{'|'.join(_PATTERNS)})")


def count_words(sentences: Iterable[str], tokenizer: ElmoTokenizer | None) -> Counter[str]:
    """Count a text's words. An address or a long number is counted as the unknown word.

    Without a tokenizer, words are what lies between spaces.
    """
    public = (_ADDRESS_OR_NUMBER.sub(f" {UNKNOWN_WORD} ", sentence) for sentence in sentences)
    counts = Counter(run for sentence in public for run in sentence.split())
    hidden = counts.pop(UNKNOWN_WORD, 0)
    if tokenizer is not None:
        counts = _split_runs(counts, tokenizer)
    for word in list(filter(_is_long_number, counts)):
        hidden += counts.pop(word)
    counts[UNKNOWN_WORD] = hidden
    return counts


def build_vocabulary(
    sentences: Iterable[str], size: int, tokenizer: ElmoTokenizer | None
) -> list[str]:
    """List the special words and then the commonest, by rank, as the sampled softmax needs."""
    words = _by_frequency(count_words(sentences, tokenizer))
    return [*SPECIAL_WORDS, *words][:size]


def extend_vocabulary(
    old: Sequence[str], special: Sequence[str], counts: Counter[str], size: int | None, limit: int
) -> list[str]:
    """Add a corpus's words to a vocabulary, and rank all of them for that corpus.

    Args:
        old: The vocabulary of a trained model.
        special: Its two boundaries and its unknown word, which are always kept.
        counts: The words of the corpus.
        size: The most words to return. Old words are dropped only if it is below their number.
            None adds the corpus's `limit` commonest words.
    """
    common = _by_frequency(counts)
    if size is None:
        candidates = [*old, *common[:limit]]
    elif size >= len(old):
        candidates = [*old, *common]
    else:
        candidates = [*special, *common, *old]
    chosen = set(list(dict.fromkeys(candidates))[:size])
    if chosen == set(old):
        return list(old)
    # The rare new words come last, where `score` looks for the spelling of unknown words.
    frequent = [word for word in common if counts[word] >= RELIABLE_COUNT]
    return [word for word in dict.fromkeys([*special, *frequent, *old, *common]) if word in chosen]


def is_new_language(counts: Counter[str], tokenizer: ElmoTokenizer) -> bool:
    """Tell whether a language model lacks so many of a text's words that it reads it as foreign."""
    known = {*SPECIAL_WORDS, *(tokenizer.vocabulary or [])}
    return sum(counts[word] for word in counts.keys() - known) > NEW_LANGUAGE * counts.total()


def _by_frequency(counts: Counter[str]) -> list[str]:
    return sorted(counts.keys() - SPECIAL_WORDS, key=lambda word: (-counts[word], word))


def _is_long_number(word: str) -> bool:
    return sum(character.isdigit() for character in word) > MAX_DIGITS


def _split_runs(runs: Counter[str], tokenizer: ElmoTokenizer) -> Counter[str]:
    """Count words by splitting each distinct run once, many times faster than splitting it all."""
    splitter = tokenizer.backend_tokenizer.pre_tokenizer
    by_count: dict[int, list[str]] = defaultdict(list)
    for run, count in runs.items():
        by_count[count].append(run)
    words: Counter[str] = Counter()
    for count, equally_common in by_count.items():
        for start in range(0, len(equally_common), RUNS_AT_ONCE):
            text = " ".join(equally_common[start : start + RUNS_AT_ONCE])
            for word, _ in splitter.pre_tokenize_str(text):
                words[word] += count
    return words

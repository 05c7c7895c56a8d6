"""This module relates the words of a user's sentence to the model's words, called its pieces.

"woods." has the two pieces "woods" and ".". A word that is invisible has none.
"""

import re
from bisect import bisect
from collections.abc import Sequence
from typing import NamedTuple

from elmo_hf.model.tokenization_elmo import ElmoTokenizer, Offsets, valid_text
from elmo_hf.runtime.batching import (
    MAX_SENTENCE_WORDS,
    Sentence,
    SentenceTooLongError,
    require_short,
    words_of,
)
from elmo_hf.runtime.sentences import find_words, joined

# These are Unicode's default ignorable code points: the soft hyphen, joiners, marks of direction,
# variation selectors and the like.
INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)


class SplitSentence(NamedTuple):
    words: list[str]
    offsets: list[Offsets] | None  # None if the sentence came as a list of words
    pieces: list[str]
    owners: list[int]  # for each piece, the position of its word
    bilm_tf_words: list[str]  # bilm-tf neither splits a word nor removes anything from it


class Splitter:
    """A splitter finds the words and the pieces of a sentence, for one language model."""

    def __init__(self, tokenizer: ElmoTokenizer) -> None:
        self.tokenizer = tokenizer
        self._known = set(tokenizer.vocabulary or [])

    def split(self, sentence: Sentence, pretokenized: bool = False) -> SplitSentence:
        if not isinstance(sentence, str):
            return self._split_given(sentence, offsets=None)
        if not pretokenized:
            return self._split_raw(sentence)
        require_short(sentence, self.tokenizer, 0)
        offsets = find_words(sentence, self.tokenizer, pretokenized=True)
        return self._split_given([sentence[start:end] for start, end in offsets], offsets)

    def _split_raw(self, text: str) -> SplitSentence:
        bilm_tf_words = words_of(text, self.tokenizer, 0)
        text = valid_text(text)
        offsets = self._find_pieces(text)
        words = [text[start:end] for start, end in offsets]
        pieces = [self._spelled(word) for word in words]
        return SplitSentence(words, offsets, pieces, list(range(len(words))), bilm_tf_words)

    def _split_given(self, given: Sequence[str], offsets: list[Offsets] | None) -> SplitSentence:
        words = words_of(given, self.tokenizer, 0)
        text, spans = joined(words)  # "U.S." and "J." are split as their neighbours decide
        require_short(text, self.tokenizer, 0)
        text = valid_text(text)
        starts = [start for start, _ in spans]
        parts: list[list[str]] = [[] for _ in words]
        for start, end in self._find_pieces(text):
            parts[bisect(starts, start) - 1].append(self._spelled(text[start:end]))

        pieces, owners = [], []
        for position, (word, found) in enumerate(zip(words, parts, strict=True)):
            if len(found) > 1 and self._was_learnt_whole(self._spelled(word)):
                found = [self._spelled(word)]
            pieces += found
            owners += [position] * len(found)
        if len(pieces) > MAX_SENTENCE_WORDS:
            raise SentenceTooLongError(0, len(pieces))
        return SplitSentence(words, offsets, pieces, owners, words)

    def _find_pieces(self, text: str) -> list[Offsets]:
        """Split a text as if it had no invisible characters, and give offsets into it as it is."""
        if not INVISIBLE.search(text):
            return self._tokenize(text)
        visible = [at for at, character in enumerate(text) if not INVISIBLE.match(character)]
        visible.append(len(text))
        found = self._tokenize(INVISIBLE.sub("", text))
        return [(visible[start], visible[end]) for start, end in found]

    def _tokenize(self, text: str) -> list[Offsets]:
        """Ask the backend, since the tokenizer may refuse a given Chinese word as unsegmented."""
        found = self.tokenizer.backend_tokenizer.pre_tokenizer.pre_tokenize_str(text)
        return [offsets for _, offsets in found]

    def _spelled(self, word: str) -> str:
        """Remove invisible characters, unless the model knows the word with them, as in Persian."""
        return word if word in self._known else INVISIBLE.sub("", word)

    def _was_learnt_whole(self, word: str) -> bool:
        """Tell whether the model knows a word that its tokenizer always splits, such as <UNK>."""
        # Before a number, every abbreviation keeps its period.
        return word in self._known and len(self._tokenize(f"{word} 1")) > 2

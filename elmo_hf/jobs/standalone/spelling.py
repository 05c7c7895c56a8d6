"""This module writes what the tokenizer does after it has split a text, as ONNX operators.

The inputs are one text's `code_points`, without the spaces, and the `lengths` of its words.
"""

from collections.abc import Mapping
from typing import NamedTuple

from onnx import TensorProto

from elmo_hf.conversion.onnx_graph import Graph
from elmo_hf.model.characters import (
    BEGIN_WORD,
    END_WORD,
    FEATURE_CHARACTERS,
    FILL,
    UNKNOWN_CHARACTER,
    UNKNOWN_FEATURE,
    FeatureTables,
    numbered,
)
from elmo_hf.model.tokenization_elmo import ElmoTokenizer


class Letters(NamedTuple):
    ids: str  # (letters,): those of all the words in a row
    edges: str  # (words + 1,): where each word starts, and where the last one ends


class Speller:
    """Each public method writes the tokenizer's output of the same name, as (words, ...)."""

    def __init__(self, g: Graph, tokenizer: ElmoTokenizer) -> None:
        self.g, self.tokenizer = g, tokenizer
        code_points = g.input("code_points", TensorProto.INT64, ["characters"])
        lengths = g.input("lengths", TensorProto.INT64, ["words"])
        self.characters = Letters(code_points, self._edges(lengths))
        self.bytes = self._utf8(self.characters)

    def char_ids(self) -> str:
        letters, alphabet = self.bytes, self.tokenizer.alphabet
        if alphabet is not None:
            letters = self._in(numbered(alphabet, UNKNOWN_CHARACTER + 1), UNKNOWN_CHARACTER)
        return self._spell(letters, self.tokenizer.max_characters_per_token, FILL)

    def vocab_ids(self) -> str:
        rows = numbered(self.tokenizer.vocabulary or [])
        words = self.g.input("words", TensorProto.STRING, ["words"])
        return self.g.look_up(words, rows, rows[self.tokenizer.unknown_word])

    def feature_ids(self) -> str:
        g, saved = self.g, self.tokenizer.init_kwargs
        tables = FeatureTables(
            saved["feature_digests"],
            saved["feature_characters"],
            saved["lowercase_features"],
            saved["feature_bytes"],
        )
        digests = g.input("digests", TensorProto.STRING, ["words"])
        rows = tables.word_rows or {"": UNKNOWN_FEATURE}  # the operator needs a key
        columns = [g.Unsqueeze(g.look_up(digests, rows, UNKNOWN_FEATURE), [1])]
        if tables.in_bytes:
            columns.append(self._spell(self.bytes, FEATURE_CHARACTERS, 0))
        elif tables.character_rows:
            letters = self._in(tables.character_rows, UNKNOWN_FEATURE)
            columns.append(self._rows(letters, FEATURE_CHARACTERS)[0])
        return g.Concat(*columns, axis=1)

    def _edges(self, lengths: str) -> str:
        return self.g.CumSum(self.g.Pad(lengths, [1, 0]), 0)

    def _in(self, alphabet: Mapping[str, int], unknown: int) -> Letters:
        ids = {ord(character): id_ for character, id_ in alphabet.items() if len(character) == 1}
        return Letters(self.g.look_up(self.characters.ids, ids, unknown), self.characters.edges)

    def _utf8(self, characters: Letters) -> Letters:
        """Encode the code points, and raise each byte by one."""
        g, places = self.g, [0, 1, 2, 3]
        code_points = g.Unsqueeze(characters.ids, [1])
        limits_reached = g.GreaterOrEqual(code_points, [0, 0x80, 0x800, 0x10000])
        sizes = g.ReduceSum(g.Cast(limits_reached, to=TensorProto.INT64), [1])  # (characters, 1)
        bytes_left = g.Sub(sizes, places)  # (characters, 4), with this one
        bits = g.Div(code_points, g.Gather([1, 1, 64, 64**2, 64**3], g.Max(bytes_left, 0)))
        first = g.Add(bits, g.Gather([0, 0, 0xC0, 0xE0, 0xF0], sizes))
        encoded = g.Where(g.Equal(places, 0), first, g.Add(g.Mod(bits, 64), 0x80))
        ids = g.Compress(g.Add(encoded, 1), g.Reshape(g.Greater(bytes_left, 0), [-1]))
        return Letters(ids, g.Gather(self._edges(g.Squeeze(sizes, [1])), characters.edges))

    def _rows(self, letters: Letters, width: int) -> tuple[str, str]:
        """Cut or pad each word to (words, width), and give the lengths that are left."""
        g, places = self.g, list(range(width))
        edges = g.Unsqueeze(letters.edges, [1])
        starts, ends = g.Slice(edges, [0], [-1]), g.Slice(edges, [1], [2**31])
        lengths = g.Min(g.Sub(ends, starts), width)  # (words, 1)
        rows = g.Gather(g.Pad(letters.ids, [0, width]), g.Add(starts, places))
        return g.Where(g.Less(places, lengths), rows, 0), lengths

    def _spell(self, letters: Letters, width: int, fill: int) -> str:
        """Write `spell`."""
        g, places = self.g, list(range(-1, width - 1))  # 0 is that of a word's first letter
        rows, lengths = self._rows(letters, width - 2)
        marked = g.Pad(rows, [0, 1, 0, 1], BEGIN_WORD)
        after = g.Where(g.Equal(places, lengths), END_WORD, fill)
        return g.Where(g.Less(places, lengths), marked, after)

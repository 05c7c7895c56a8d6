"""The n-grams of a text's words and characters are hashed here, from `char_ids` alone.

So they need no table and no other tokenizer, and serve any language.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from .characters import BEGIN_SENTENCE, FILL
from .padding import close_up, distinct_rows, places_of

CHARACTER_ORDERS = (2, 3, 4, 5)  # inside a word, with the marks at its two ends
PRIME, BASE = 2**31 - 1, 1_103_515_245  # of a polynomial hash, whose products fit in 64 bits
SECOND_TEXT = 1_000_003  # is added to the hashes of a pair's second text
GROUPS = 4  # of an example: the words and the characters of each of its two texts
NO_NGRAM = -1

FIRST_MARK = 0x110000  # an id that is no byte, such as the mark at a word's end, follows Unicode
UTF8_LEADS = (0xC0, 0xE0, 0xF0)  # from these values, a first byte has 1, 2 and 3 more after it
LOWER_CASE = [ord(chr(point).lower()[0]) for point in range(0x2000)]  # holds the usual alphabets


class Ngrams(NamedTuple):
    """Each distinct n-gram of a group stands once, in the order of the groups."""

    groups: Tensor  # example * GROUPS + 2 for a second text + 1 for characters
    buckets: Tensor
    counted: Tensor  # it is false at places that only keep a traced shape fixed


def find_ngrams(char_ids: Tensor, mask: Tensor, batch: int, buckets: int) -> Ngrams:
    """Hash each word, each two neighbours and the runs of characters in each word.

    `char_ids` has the `batch` first texts, and then their second texts if there are any.
    """
    spellings, rows = distinct_rows(close_up(char_ids, mask))
    points = _code_points(spellings)  # (distinct words, characters)
    words = _word_hashes(points)[rows]  # (texts, words)
    hashes = [
        torch.cat([words, _bigram_hashes(words)], dim=1),
        _run_hashes(points)[rows].flatten(1),
    ]

    texts = torch.arange(mask.shape[0], device=mask.device)[:, None]
    examples, is_second = texts % batch, texts // batch
    keys = []
    for kind, found in enumerate(hashes):
        places = places_of(found != NO_NGRAM)
        values, text = found.flatten()[places], places // max(found.shape[1], 1)
        group = (GROUPS * examples + 2 * is_second + kind)[text, 0]
        bucket = (values + SECOND_TEXT * is_second[text, 0]) % buckets
        keys.append((group * buckets + bucket).where(values != NO_NGRAM, NO_NGRAM))

    ordered = torch.cat(keys).sort().values
    is_new = ordered != F.pad(ordered, (1, 0), value=NO_NGRAM)[:-1]
    places = places_of(is_new)
    distinct = ordered[places].clamp(min=0)
    return Ngrams(distinct // buckets, distinct % buckets, is_new[places])


def tf_idf(ngrams: Ngrams, idf: Tensor, examples: int) -> Tensor:
    """Give each n-gram its bucket's `idf`, scaled so that every group has unit length."""
    values = idf[ngrams.buckets].float() * ngrams.counted
    squares = values.new_zeros(examples * GROUPS).index_add(0, ngrams.groups, values.square())
    return values * squares.clamp(min=1e-12).rsqrt()[ngrams.groups]


def _code_points(spellings: Tensor) -> Tensor:
    """Decode each word's bytes into lower-case characters, with zeros after the word's end."""
    byte = spellings - 1
    is_byte = spellings < BEGIN_SENTENCE
    points = byte
    for more, lead in enumerate(UTF8_LEADS, start=1):
        following = F.pad(byte, (0, more))[:, more:] % 64
        payload = points % 2 ** (5 * more)  # without the bits that gave the length
        points = torch.where(byte >= lead, 64 * payload + following, points)
    table = torch.tensor(LOWER_CASE, device=spellings.device)
    points = table[points.clamp(0, len(LOWER_CASE) - 1)].where(points < len(LOWER_CASE), points)
    points = (points + 1).where(is_byte, FIRST_MARK + spellings)

    continues = is_byte & (byte >= 0x80) & (byte < UTF8_LEADS[0])
    return close_up(points, (spellings != 0) & (spellings != FILL) & ~continues)


def _powers(count: int, like: Tensor) -> Tensor:
    return like.new_tensor([pow(BASE, exponent + 1, PRIME) for exponent in range(count)])


def _word_hashes(points: Tensor) -> Tensor:
    """(words, characters) -> (words,)"""
    hashes = (points * _powers(points.shape[1], points)).sum(1) % PRIME
    return hashes.where(points.sum(1) > 0, NO_NGRAM)


def _bigram_hashes(words: Tensor) -> Tensor:
    """(texts, words) -> (texts, words - 1)"""
    first, second = words[:, :-1], words[:, 1:]
    return ((first * second + first) % PRIME).where(second != NO_NGRAM, NO_NGRAM)


def _run_hashes(points: Tensor) -> Tensor:
    """(words, characters) -> (words, orders * characters)"""
    sums, hashes = torch.zeros_like(points), []
    for offset in range(max(CHARACTER_ORDERS)):
        last = F.pad(points, (0, offset))[:, offset:]
        sums = sums + last * pow(BASE, -offset - 1, PRIME)  # a word's own hash has other powers
        if offset + 1 in CHARACTER_ORDERS:
            hashes.append((sums % PRIME).where(last > 0, NO_NGRAM))
    return torch.cat(hashes, dim=1)

"""A head compares spellings by their fingerprints, which are equal where the spellings are."""

import torch
from torch import Tensor

from .characters import NUM_CHARACTERS

FIRST_CAPITAL, LAST_CAPITAL, TO_LOWER_CASE = ord("A") + 1, ord("Z") + 1, 32  # as character ids
BASE, MODULUS = 48_271, 2**31 - 1  # small enough that no sum overflows


def fingerprints(char_ids: Tensor, num_characters: int) -> Tensor:
    """Hash each word, with A to Z in lower case: (..., characters) -> (...)"""
    ids = char_ids.long()
    if num_characters == NUM_CHARACTERS:  # any other alphabet has its own order
        ids = ids + TO_LOWER_CASE * ((ids >= FIRST_CAPITAL) & (ids <= LAST_CAPITAL))
    powers = [pow(BASE, place, MODULUS) for place in range(ids.shape[-1])]
    return (ids * torch.tensor(powers, device=ids.device)).sum(-1)

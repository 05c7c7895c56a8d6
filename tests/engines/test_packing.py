import numpy as np

from elmo_hf.engines.packing import merge_prefixes


def test_sentences_share_rows_only_while_they_are_alike():
    # Packed, these are the sentences 0 1 2, 0 1 3 and 0 2.
    words, steps, places = merge_prefixes(np.array([0, 0, 0, 1, 1, 2, 2, 3]), [3, 3, 2])
    assert (words.tolist(), steps.sizes) == ([0, 1, 2, 2, 3], [1, 2, 2])
    assert places.tolist() == [0, 0, 0, 1, 1, 2, 3, 4]

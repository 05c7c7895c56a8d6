import numpy as np
import pytest

from elmo_hf import load_tagger
from elmo_hf.tasks.tagging.calibration import TEMPERATURES, apply_temperature, best_temperature
from elmo_hf.tasks.tagging.confidence import at_temperature
from elmo_hf.tasks.tagging.decoding import decode_sentences

TEXTS = ["Ada Lovelace lived in London .", "", "She joined Microsoft", "Ask Alan"]
SENTENCES = [text.split() for text in TEXTS]


def lattices(tagger):
    return [x.lattice for x in decode_sentences(tagger.runner, SENTENCES)]


def test_a_temperature_that_is_tried_gives_what_applying_it_would(tagger_folder):
    tagger = load_tagger(tagger_folder)
    tried = at_temperature(lattices(tagger), 2.5)
    apply_temperature(tagger.model.head, 2.5)
    for ours, theirs in zip(tried, lattices(tagger), strict=True):
        for part in "emissions", "forward", "backward":  # less the scores of impossible paths
            shares = (np.exp(getattr(x, part)) for x in (ours, theirs))
            np.testing.assert_allclose(*shares, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(("is_right", "index"), [(True, 0), (False, -1)])
def test_a_tagger_that_is_right_grows_sure_and_one_that_is_wrong_unsure(is_right, index):
    tagger = load_tagger()
    labels = tagger.label(SENTENCES) if is_right else (["O"] * len(x) for x in SENTENCES)
    sentences = list(zip(SENTENCES, labels, strict=True))
    assert best_temperature(tagger.runner, sentences) == TEMPERATURES[index]

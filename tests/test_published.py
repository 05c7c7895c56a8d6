"""The published models themselves: `pytest -m published`. It needs the network, and some hours."""

import shutil

import numpy as np
import pytest
from huggingface_hub import constants

import elmo_hf
from elmo_hf.compat import ElmoEmbedder
from elmo_hf.conversion.catalogue import releases

pytestmark = pytest.mark.published


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    """So that the download is tested, and the disk never holds more than one model."""
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    yield
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)


@pytest.mark.parametrize("name", releases())
def test_it_converts_and_embeds(name):
    embedder = elmo_hf.load(name)
    config = embedder.model.config
    first, second = embedder.embed([["A", "L", "K"], ["M", "L", "G"]])
    assert first.vectors.shape == (config.num_hidden_layers + 1, 3, config.hidden_size)
    assert np.isfinite([first.vectors, second.vectors]).all()
    difference = np.abs(first.vectors[:, 1] - second.vectors[:, 1]).max(1)  # of "L", in each layer
    assert difference[0] < 1e-4 < difference[1:].min()


def test_the_original_gives_the_distance_in_allennlps_how_to():
    embedder = ElmoEmbedder(elmo_hf.download("original"), None)
    texts = "I ate an apple for breakfast", "I ate a carrot for breakfast"
    apple, carrot = (embedder.embed_sentence(text.split())[2, 3] for text in texts)
    cosine = apple @ carrot / np.linalg.norm(apple) / np.linalg.norm(carrot)
    assert 1 - cosine == pytest.approx(0.1802, abs=2e-4)

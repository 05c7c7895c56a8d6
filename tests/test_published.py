"""The published models themselves: `pytest -m published`. It needs the network, and some hours."""

import shutil

import pytest
from huggingface_hub import constants

import elmo_hf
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
def test_it_converts_and_gives_what_its_users_have_recorded(name):
    verification = elmo_hf.verify(name)
    print(verification)
    assert verification.passed

import pytest
import torch
from helpers import TAGGER_TOKENIZER, needs_c_kernels, random_model, random_tagger, save
from hypothesis import settings

from elmo_hf import ElmoForLanguageModeling, ElmoModel, native, onednn, products
from elmo_hf_cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # the models are tiny: more threads only wait for each other


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    return save(random_model(ElmoModel), tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="session")
def language_model_folder(tmp_path_factory):
    return save(random_model(ElmoForLanguageModeling), tmp_path_factory.mktemp("language-model"))


@pytest.fixture(scope="session")
def tagger_folder(tmp_path_factory):
    return save(random_tagger(), tmp_path_factory.mktemp("tagger"), TAGGER_TOKENIZER)


@pytest.fixture
def cli(capsys):
    """Run the command, check its exit status, and return what it printed."""

    def run(*arguments, status=0):
        capsys.readouterr()
        assert main([str(argument) for argument in arguments]) == status
        return capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def two_threads():
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(
    scope="module", params=[pytest.param("native", marks=needs_c_kernels), "amd", "onednn", "intel"]
)
def each_library(request):
    """Our kernels, and torch's for AMD without AVX-512, AMD with it and Intel, on any of them."""
    wanted = request.param == "onednn"
    if wanted and not torch.backends.mkldnn.is_available():
        pytest.skip("torch has no oneDNN")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(onednn, "_is_available", lambda: wanted)
        patch.setattr(products, "is_intel", lambda: request.param == "intel")
        if request.param != "native":
            patch.setattr(native, "library", lambda: None)
        yield request.param

import gc
import os
from unittest.mock import patch

# Before torch loads: an idle thread that spins takes its core from the tests that run beside it.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or onnxruntime reports to its maker

import pytest
import torch
from hypothesis import HealthCheck, settings

from elmo_hf import ElmoForLanguageModeling, ElmoModel, set_engine
from elmo_hf.sharing.pictures import save_figure
from elmo_hf_cli import main

from support.catalogue import serving_the_catalogue
from support.models import TAGGER_TOKENIZER, needs_c_kernels, random_model, random_tagger, save

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")
torch.set_num_threads(1)  # the models are tiny: more threads only wait for each other


def pytest_collection_finish():
    """Every run of Trainer collects garbage, and would spend half a second on the imports."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def charts_of_training_are_rendered_once():
    """Every fine-tuning run makes its chart. Rendering takes longer than many of them train."""
    rendered = {}

    def save_once(figure, path):
        titles = tuple(axes.get_title() for axes in figure.axes)
        if titles in rendered:
            path.write_bytes(rendered[titles])
        else:
            save_figure(figure, path)
            rendered[titles] = path.read_bytes()

    with patch("elmo_hf.jobs.finetuning.run.save_figure", save_once):
        yield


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


@pytest.fixture
def server(tmp_path, monkeypatch):
    with serving_the_catalogue(tmp_path, monkeypatch) as handler:
        yield handler


@pytest.fixture(scope="module")
def two_threads():
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(params=[pytest.param("cpu", marks=needs_c_kernels), "portable"])
def each_engine(request):
    with set_engine(request.param):
        yield request.param

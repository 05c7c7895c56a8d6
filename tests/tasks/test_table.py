"""Every entry in the table of tasks agrees with its folder, its heads and the package."""

import re
from pathlib import Path

import pytest

import elmo_hf
from elmo_hf.model.head_options import HEADS
from elmo_hf.tasks import task_named
from elmo_hf_settings.tasks import TASKS

pytestmark = pytest.mark.parametrize("name", TASKS)


def test_a_task_imports_no_other(name):
    folder = Path(elmo_hf.tasks.__file__).with_name(name)
    imports = r"^\s*(?:from|import) (?:elmo_hf\.tasks\.|\.\.+)(\w+)"
    sources = (file.read_text("utf-8") for file in folder.rglob("*.py"))
    imported = {module for source in sources for module in re.findall(imports, source, re.M)}
    assert "interface" in imported
    assert imported & {*TASKS} <= {name}


def test_its_heads_are_the_models(name):
    assert TASKS[name].heads.keys() == HEADS[name].keys()
    assert name in task_named(name).predictor.model_class.tasks


def test_its_loader_is_public(name):
    assert TASKS[name].loader in elmo_hf.__all__

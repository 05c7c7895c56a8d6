"""The manual's Python runs, its commands parse, and the reference is that of the docstrings."""

import doctest
import re
import runpy
import shutil
from pathlib import Path

import pytest
import transformers

import elmo_hf
from elmo_hf_cli import parse_arguments

from support.docs import ROOT, code_of, commands_of

PAGES = [ROOT / "README.md", *sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("model_cards/*.md")])]
REFERENCE = runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))
DOCUMENTED = [item for items in REFERENCE["SECTIONS"].values() for item in items]
NEEDS_A_HUB = "tutorial.md"  # test_hub.py runs it

pytestmark = pytest.mark.filterwarnings("ignore:.*pin_memory")


@pytest.fixture(scope="module")
def finished_runs():
    return {}


@pytest.fixture
def workspace(finished_runs, tmp_path, monkeypatch):
    """Work in an empty folder. Examples that fine-tune on the same rows and options share a run."""
    finetune = elmo_hf.finetune

    def finetune_once(train, dev, output, **options):
        if not isinstance(train, list) or "model" in options:  # a name may stand for other files
            return finetune(train, dev, output, **options)
        key = repr((train, dev, options))
        if key in finished_runs:
            folder, record = finished_runs[key]
            shutil.copytree(folder, output)
        else:
            record = finetune(train, dev, output, **options)
            finished_runs[key] = Path(output).resolve(), record
        return record

    monkeypatch.setattr(elmo_hf, "finetune", finetune_once)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [x for x in PAGES if code_of(x) and x.name != NEEDS_A_HUB], ids=lambda page: page.name
)
def test_the_snippets_run_and_their_assertions_hold(page, workspace):
    exec(code_of(page), {})


@pytest.mark.parametrize("page", [x for x in PAGES if any(commands_of(x))], ids=lambda x: x.name)
def test_the_commands_parse_and_spell_their_flags_in_full(page, capsys):
    for arguments, optional_flags in commands_of(page):
        parse_arguments(arguments)
        with pytest.raises(SystemExit):
            parse_arguments([arguments[0], "--help"])
        known = set(re.findall(r"--[\w-]+", capsys.readouterr().out))
        flags = [x.partition("=")[0] for x in arguments if x.startswith("--")]
        assert {*flags, *optional_flags} <= known, arguments


def test_commands_are_found_wherever_a_shell_would_run_them(tmp_path):
    script = """
echo "a | b" | elmo-hf tag --json > out && elmo-hf env \\
    --model "$(elmo-hf path)"  # not elmo-hf list
torchrun -m elmo_hf_cli score INPUT... [--json | --tsv]
"""
    (tmp_path / "page.md").write_text(f"```sh{script}```\nelmo-hf is prose here.\n")
    assert list(commands_of(tmp_path / "page.md")) == [
        (["tag", "--json"], []),
        (["env", "--model", "$(elmo-hf path)"], []),
        (["score", "INPUT..."], ["--json", "--tsv"]),
        (["path"], []),
    ]


def test_every_link_between_pages_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                titles = re.findall("^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in titles]
                assert anchor in anchors, (page.name, path, anchor)


def test_the_reference_is_current_and_has_every_public_name():
    text = REFERENCE["PAGE"].read_text("utf-8")
    assert text == REFERENCE["page"](), "run scripts/write_reference.py"
    assert all(f"`{name}`" in text for name in elmo_hf.__all__)


@pytest.mark.parametrize(
    "item", [x for x in [elmo_hf, *DOCUMENTED] if ">>>" in x.__doc__], ids=lambda x: x.__name__
)
def test_the_examples_in_the_docstrings_hold(item, workspace):
    names = {name: getattr(elmo_hf, name) for name in elmo_hf.__all__}
    names["Trainer"] = transformers.Trainer
    test = doctest.DocTestParser().get_doctest(item.__doc__, names, item.__name__, None, 0)
    assert not doctest.DocTestRunner().run(test).failed

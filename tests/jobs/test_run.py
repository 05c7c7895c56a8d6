"""The card of a fine-tuned model names its data, and none of their folders."""

import pytest

import elmo_hf

from support.task_data import RECORDS, write_jsonl


@pytest.mark.filterwarnings("ignore:.*has learnt nothing")
@pytest.mark.parametrize(
    ("count", "name"),
    [(0, "train"), (2, "0.jsonl and 1.jsonl"), (4, "0.jsonl and 3 more files")],
)
def test_a_card_names_files_without_their_folders(count, name, model_folder, tmp_path):
    (folder := tmp_path / "Smith and Jones").mkdir()
    files = [write_jsonl(folder / f"{n}.jsonl", RECORDS["tagging"]) for n in range(count)]
    options = {"model": model_folder, "head": "linear", "epochs": 1}
    elmo_hf.finetune(files or RECORDS["tagging"], None, tmp_path / "out", **options)
    card = (tmp_path / "out/README.md").read_text()
    assert f" examples of {name}." in card
    assert f"| a sample of {name} |" in card
    assert "Smith" not in card
    assert "Jones" not in card

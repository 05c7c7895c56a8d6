"""A fine-tuning run that is stopped anywhere goes on as if it had not been."""

import itertools
import shutil

import pytest
import torch
from safetensors.torch import load_file

import elmo_hf
from elmo_hf.training import loop
from elmo_hf.training.progress import EpochReport

from support.task_data import RECORDS

ROWS = RECORDS["tagging"]  # 24, and so 6 steps an epoch


@pytest.fixture
def finetune(model_folder, tmp_path, monkeypatch):
    def run(name, stop_at=None, **options):
        steps = itertools.count(1)

        def stop(_):
            if next(steps) == stop_at:
                raise KeyboardInterrupt

        monkeypatch.setattr(EpochReport, "on_step_end", stop)
        options = {"model": model_folder, "lstm_size": 8, "batch_size": 4, "epochs": 3, **options}
        return elmo_hf.finetune(ROWS, ROWS * 3, tmp_path / name, learning_rate=0.1, **options)

    return run


def weights(folder):
    return load_file(folder / "model.safetensors")


def test_a_run_that_stops_within_an_epoch_resumes_exactly(finetune, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 4)
    whole = finetune("whole")
    with pytest.raises(KeyboardInterrupt):
        finetune("out", stop_at=11)
    assert {x.name for x in tmp_path.glob("out/checkpoint-*")} == {"checkpoint-6", "checkpoint-10"}
    resumed = finetune("out", resume=True)
    assert resumed["loss_by_epoch"] == pytest.approx(whole["loss_by_epoch"])
    torch.testing.assert_close(weights(tmp_path / "out"), weights(tmp_path / "whole"))


def test_the_best_epoch_is_kept_or_the_last_if_its_checkpoint_was_deleted(finetune, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        finetune("out", stop_at=24, epochs=4)
    shutil.copytree(tmp_path / "out", tmp_path / "pruned")
    best = min(tmp_path.glob("pruned/checkpoint-*"), key=lambda x: int(x.name.split("-")[1]))
    expected = elmo_hf.load_tagger(best).model.elmo.scalar_mix.shares().tolist()
    shutil.rmtree(best)

    record = finetune("out", resume=True, epochs=4)
    assert record["epoch"] == record["f1_by_epoch"].index(1) + 1 < 3
    assert record["layer_weights"] == pytest.approx(expected)
    assert finetune("pruned", resume=True, epochs=4)["epoch"] == 4

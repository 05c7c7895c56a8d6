"""Two processes fine-tune and then pretrain. Starting them is slow, so the tests share a launch."""

import json
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from support.task_data import write_jsonl

LINES = [f"The cat purrs {n % 3}. {n}" for n in range(160)]
ROWS = [{"tokens": [str(n), *["a"] * (n % 7)], "tags": ["B-N", *"O" * (n % 7)]} for n in range(24)]
SPY = """
import os, sys, torch
from transformers import Trainer
import elmo_hf
from elmo_hf.jobs.finetuning.training_data import TaskTrainingData
from elmo_hf.jobs.pretraining.batches import Batches
from elmo_hf_cli import main

losses, read, train = TaskTrainingData.losses, Batches.__getitem__, Trainer.train
seen = {"first words": [], "lines": []}

def spy_on_losses(self, batch):
    seen["first words"] += [item.texts[0][0] for item in batch]
    seen["tagger"] = self.runner.model.state_dict()
    return losses(self, batch)

def spy_on_batches(self, index):
    seen["lines"].append(read(self, index))
    return seen["lines"][-1]

def spy_on_training(self, **options):
    train(self, **options)
    torch.save({**seen, "language model": self.model.state_dict()}, f"seen.{os.environ['RANK']}")

TaskTrainingData.losses, Batches.__getitem__ = spy_on_losses, spy_on_batches
Trainer.train = spy_on_training
options = {"model": sys.argv[1], "lstm_size": 8, "batch_size": 3, "epochs": 3}
elmo_hf.finetune("rows.jsonl", "rows.jsonl", "tagger", **options)
command = "pretrain corpus.txt --validation corpus.txt --output language-model --batch-words=80"
sys.exit(main([*command.split(), "--learning-rate=0.03", "--from", sys.argv[1]]))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, model_folder):
    folder = tmp_path_factory.mktemp("processes")
    write_jsonl(folder / "rows.jsonl", ROWS)
    (folder / "corpus.txt").write_text("\n".join(LINES))
    (folder / "spy.py").write_text(SPY)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run([*launcher, "spy.py", model_folder], cwd=folder, check=True, timeout=300)
    return folder


def seen(folder, key):
    return [torch.load(folder / f"seen.{rank}")[key] for rank in (0, 1)]


def test_fine_tuning_shares_every_epoch_and_agrees_on_the_weights(folder):
    first, second = seen(folder, "first words")
    assert len(first) == len(second) == 3 * 12
    for start in (0, 12, 24):
        epoch = first[start : start + 12] + second[start : start + 12]
        assert sorted(map(int, epoch)) == list(range(24))
    torch.testing.assert_close(*seen(folder, "tagger"), rtol=0, atol=0)
    losses = json.loads((folder / "tagger/finetuning.json").read_text())["loss_by_epoch"]
    assert losses[2] < losses[0]


def test_pretraining_shares_the_text_and_agrees_on_the_weights(folder):
    first, second = seen(folder, "lines")
    assert len(first) == len(second) == 5
    assert sorted(line for batch in first + second for line in batch) == sorted(LINES)
    first_weights, second_weights = seen(folder, "language model")
    torch.testing.assert_close(first_weights, second_weights, rtol=0, atol=0)
    saved = load_file(folder / "language-model/model.safetensors")
    torch.testing.assert_close(first_weights, saved, rtol=0, atol=0)

"""Time the first and later epochs of fine-tuning at the original size: cached_epochs.py TRAIN"""

import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from workload import seeded_model

from elmo_hf import finetune, read_labelled
from elmo_hf.training.progress import EpochReport

EVERY, DEV_SENTENCES = 12, 100

train = list(read_labelled(sys.argv[1]))[::EVERY]
dev = train[:DEV_SENTENCES]
ends: list[float] = []
with (
    tempfile.TemporaryDirectory() as folder,
    patch.object(EpochReport, "on_epoch_end", lambda *_, **__: ends.append(time.monotonic())),
):
    settings = {"model": str(seeded_model("original", Path(folder, "elmo"))), "epochs": 3}
    ends.append(time.monotonic())
    finetune(train, dev, Path(folder, "tagger"), **settings)
first, later = ends[1] - ends[0], (ends[3] - ends[1]) / 2
print(f"first epoch {first:.1f} s, later ones {later:.1f} s: {first / later:.1f}x")

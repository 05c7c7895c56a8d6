"""Time bilm-tf's own trainer. Runs on Python 3.7: bilm_tf_train.py FOLDER"""

import json
import sys
import time
from pathlib import Path

from bilm.data import BidirectionalLMDataset
from bilm.training import load_vocab, train

WARM_UP_BATCHES = 3


class TimedDataset(BidirectionalLMDataset):
    """Stops the run when the timed batches are done, before the trainer saves anything."""

    def iter_batches(self, batch_size, num_steps):
        words = 0
        for number, batch in enumerate(super().iter_batches(batch_size, num_steps)):
            if number == WARM_UP_BATCHES:
                words, start = 0, time.perf_counter()
            if words >= options["timed_words"]:
                print(words / (time.perf_counter() - start))
                sys.exit()
            words += int((batch["next_token_id"] != vocabulary.eos).sum())
            yield batch


folder = Path(sys.argv[1])
options = json.loads((folder / "options.json").read_text())
vocabulary = load_vocab(str(folder / "vocab.txt"), 50)
data = TimedDataset(str(folder / "train.txt"), vocabulary, test=False, shuffle_on_load=True)
train(options, data, 1, str(folder), str(folder))

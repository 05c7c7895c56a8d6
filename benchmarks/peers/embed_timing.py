"""Time one of the old tools: for each line of JSON, embed its batches and print the seconds.

Runs on Python 3.7 or 3.8: embed_timing.py TOOL FOLDER THREADS LARGEST_BATCH
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

tool, folder = sys.argv[1], Path(sys.argv[2])
threads, largest = map(int, sys.argv[3:])
files = str(folder / "options.json"), str(folder / "weights.hdf5")
sys.stdout = sys.stderr  # bilm-tf talks

if tool == "bilm-tf":
    import tensorflow as tf
    from bilm import Batcher, BidirectionalLanguageModel

    ids, batcher = tf.placeholder("int32", (None, None, 50)), Batcher(str(folder / "vocab.txt"), 50)
    layers = BidirectionalLanguageModel(*files, max_batch_size=largest)(ids)
    session = tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=threads))
    session.run(tf.global_variables_initializer())

    def embed(batch):
        return session.run(layers["lm_embeddings"], {ids: batcher.batch_sentences(batch)})[0]
else:
    import torch
    from allennlp.modules.elmo import _ElmoBiLm, batch_to_ids

    torch.set_num_threads(threads)
    model = _ElmoBiLm(*files).eval()

    @torch.no_grad()
    def embed(batch):
        return np.stack([x[0, 1:-1].numpy() for x in model(batch_to_ids(batch))["activations"]])


for number, line in enumerate(sys.stdin):
    batches = json.loads(line)
    began = time.perf_counter()
    for batch in batches:
        vectors = embed(batch)
    seconds = time.perf_counter() - began
    if number == 0:  # only the first call has a zero state
        np.save(str(folder / f"{tool}.npy"), vectors)
    print(seconds, file=sys.__stdout__, flush=True)

"""Time one of the old tools, and print the figures as JSON.

Runs on Python 3.7 or 3.8: embed_timing.py TOOL FOLDER THREADS BATCH_SIZE...
"""

import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np

tool, folder = sys.argv[1], Path(sys.argv[2])
threads, *batch_sizes = map(int, sys.argv[3:])
files = str(folder / "options.json"), str(folder / "weights.hdf5")
work = json.loads((folder / "work.json").read_text())

if tool == "bilm-tf":
    import tensorflow as tf
    from bilm import Batcher, BidirectionalLanguageModel

    ids, batcher = tf.placeholder("int32", (None, None, 50)), Batcher(str(folder / "vocab.txt"), 50)
    layers = BidirectionalLanguageModel(*files, max_batch_size=max(batch_sizes))(ids)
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


def seconds(batches):
    began = time.perf_counter()
    for batch in batches:
        embed(batch)
    return time.perf_counter() - began


def split(sentences, size):
    return [sentences[start : start + size] for start in range(0, len(sentences), size)]


np.save(str(folder / f"{tool}.npy"), embed(work["single"][:1]))  # the first call has a zero state
one = statistics.median(seconds([[words]]) for words in work["single"])
ordered = sorted(work["bulk"], key=len)
bulk = {size: sum(map(len, ordered)) / seconds(split(ordered, size)) for size in batch_sizes}
print(json.dumps({"bulk": max(bulk.values()), "one": one, "batch": max(bulk, key=bulk.get)}))

"""Time any version of elmo-hf: for each line of JSON, make its calls and print the seconds."""

import json
import sys
import time
from functools import cache

import elmo_hf

load = cache(elmo_hf.load)

for line in sys.stdin:
    model, precision, calls = json.loads(line)
    embedder, began = load(model, precision=precision), time.perf_counter()
    for sentences in calls:
        embedder.embed(sentences)
    print(time.perf_counter() - began, flush=True)

"""A few labelled records for each task, and a tiny model that has learnt them."""

import json
import os
from itertools import product

from filelock import FileLock

import elmo_hf

from support.models import random_model, save

PEOPLE, PLACES = ["Ada", "Grace", "Emmy", "Lise"], ["Rome", "Oslo", "Lima"]
VERBS = {"loved": "good", "hated": "bad"}
CASES = list(product(PEOPLE, VERBS, PLACES))


def question(text, passage, answer=None):
    answers = {"text": [answer], "answer_start": [passage.index(answer)]} if answer else []
    return {"question": text, "context": passage, "answers": answers}


def _questions(who, verb, where):
    passage = f"{who} {verb} {where}." if verb == "loved" else f"Then {who} {verb} {where}."
    return [
        question(text, passage, x) for text, x in [("Who?", who), ("Where?", where), ("Why?", "")]
    ]


def _scored_pair(first, second):
    score = sum(weight for weight, x, y in zip([4, 2, 1], first, second, strict=True) if x == y)
    return {"text": " ".join(first) + ".", "text_pair": " ".join(second) + ".", "score": score}


RECORDS = {
    "tagging": [{"tokens": [*x, "."], "tags": ["B-PER", "O", "B-LOC", "O"]} for x in CASES],
    "classification": [{"text": " ".join(x) + ".", "label": VERBS[x[1]]} for x in CASES],
    "similarity": [_scored_pair(x, y) for x in CASES[:4] for y in CASES[:12]],
    "answering": [record for x in CASES for record in _questions(*x)],
    "roles": [
        *({"words": [*x, "."], "frames": [["B-ARG0", "B-V", "B-ARG1", "O"]]} for x in CASES),
        *({"words": ["Hello", ",", x, "!"], "frames": []} for x in PEOPLE),
    ],
    "coreference": [
        {
            "sentences": [[*x, "."], ["She", "left", "it", "at", "last", "."]],
            "clusters": [[[0, 0], [4, 4]], [[2, 2], [6, 6]]],
        }
        for x in CASES[::2]
    ],
}
EPOCHS = {"classification": 16, "similarity": 24, "roles": 14, "coreference": 6}


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def trained(task, tmp_path_factory):
    """The model's folder, made once for all workers. Its data lie beside it, as data.jsonl."""
    root = tmp_path_factory.getbasetemp()
    if root.name == f"popen-{os.environ.get('PYTEST_XDIST_WORKER')}":
        root = root.parent
    folder = root / f"trained-{task}"
    with FileLock(root / f"trained-{task}.lock"):
        if not (folder / "model" / "config.json").exists():
            _train(task, folder)
    return folder / "model"


def _train(task, folder):
    base = save(random_model(elmo_hf.ElmoModel), folder / "base")
    data = write_jsonl(folder / "data.jsonl", RECORDS[task])
    options = {"lstm_size": 12, "learning_rate": 0.01, "dropout": 0, "epochs": EPOCHS.get(task, 8)}
    if task == "similarity":  # which has no LSTM
        del options["lstm_size"]
    elmo_hf.finetune(data, data, folder / "model", task=task, model=base, **options)

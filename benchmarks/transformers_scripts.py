"""Run Transformers' example scripts, unchanged and with their defaults, on the bundled model.

They never import `elmo_hf`, and score the development split. They need the `evaluate` package.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from workload import squad_rows

from elmo_hf import BUNDLED_MODEL, read_labelled, read_texts

# For sets of labels, run_classification.py reads an attribute that datasets 4 has removed.
LAUNCH = """
import datasets, os, runpy, sys
datasets.List.dtype = "list"
del sys.argv[0]
sys.path.insert(0, os.path.dirname(sys.argv[0]))
runpy.run_path(sys.argv[0], run_name="__main__")
"""

Rows = Iterable[dict[str, object]]


def entities(data: Path, split: str) -> Rows:
    file = read_labelled(data / f"ner/uner-ewt/{split}.iob2")
    return ({"tokens": x, "ner_tags": y} for x, y in zip(file.words, file.labels, strict=True))


def entity_types(data: Path, split: str) -> Rows:
    """Label each sentence that names any entity with the set of their types."""
    file = read_labelled(data / f"ner/uner-ewt/{split}.iob2")
    for words, labels in zip(file.words, file.labels, strict=True):
        if types := sorted({label[2:] for label in labels if label != "O"}):
            yield {"sentence": " ".join(words), "label": types}


def sentiment_classes(data: Path, split: str) -> Rows:
    return ({"sentence": x, "label": y} for x, y in read_texts(data / f"sentiment/{split}.tsv"))


def sentiment_scores(data: Path, split: str) -> Rows:
    return ({**row, "label": float(row["label"])} for row in sentiment_classes(data, split))


def pairs(data: Path, split: str) -> Rows:
    """SNLI's development split is all that we have to train on, so its last tenth is held out."""
    file = read_texts(data / "entailment/dev.tsv.xz")
    rows = [{"sentence1": x, "sentence2": y, "label": label} for (x, y), label in file]
    cut = len(rows) // 10
    return rows[:-cut] if split == "train" else rows[-cut:]


def questions(data: Path, split: str) -> Rows:
    return squad_rows(data / f"questions/{split}-v1.1.json.gz")


class Run(NamedTuple):
    script: str
    rows: Callable[[Path, str], Rows]
    score: str
    most_rows: int = 3000  # drawn from each split, to keep a run to minutes
    field: str | None = None  # under which the script looks for the rows


CLASSIFY = "text-classification/run_classification.py"
RUNS = {
    "entities": Run("token-classification/run_ner.py", entities, "f1"),
    "one-label": Run(CLASSIFY, sentiment_classes, "accuracy"),
    "several-labels": Run(CLASSIFY, entity_types, "f1"),
    "regression": Run(CLASSIFY, sentiment_scores, "mse"),
    "pairs": Run("text-classification/run_glue.py", pairs, "accuracy"),
    "questions": Run("question-answering/run_qa.py", questions, "f1", 1000, field="data"),
}


def score(run: Run, examples: Path, data: Path, metrics: Path | None, folder: Path) -> float:
    for split in "train", "dev":
        rows = list(run.rows(data, split))
        rows = random.Random(0).sample(rows, min(len(rows), run.most_rows))
        text = json.dumps({run.field: rows}) if run.field else "\n".join(map(json.dumps, rows))
        (folder / f"{split}.json").write_text(text, encoding="utf-8")
    command = [sys.executable, "-c", LAUNCH, examples.resolve() / run.script]
    command += ["--do_train", "--do_eval"]
    command += [f"--model_name_or_path={BUNDLED_MODEL}", "--trust_remote_code"]
    command += [f"--train_file={folder}/train.json", f"--validation_file={folder}/dev.json"]
    command += [f"--output_dir={folder}/model"]
    subprocess.run(command, cwd=metrics, check=True, stdout=sys.stderr)
    return json.loads((folder / "model/eval_results.json").read_text())[f"eval_{run.score}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="examples/pytorch in a clone of Transformers")
    parser.add_argument("data", type=Path, help="it holds ner, sentiment, entailment and questions")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS)
    parser.add_argument("--metrics", type=Path, help="offline: metrics in a clone of evaluate")
    arguments = parser.parse_args()
    for name in arguments.runs:
        run = RUNS[name]
        with tempfile.TemporaryDirectory() as folder:
            value = score(run, arguments.examples, arguments.data, arguments.metrics, Path(folder))
        print(f"{name}, {Path(run.script).name}: {run.score} {value:.3f}", flush=True)


if __name__ == "__main__":
    main()

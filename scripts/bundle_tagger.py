"""Rebuild the bundled tagger by distillation, and put it in the package.

Each stage leaves its result in the work folder, so a stopped run goes on where it was.
"""

import argparse
import random
from itertools import chain, islice
from pathlib import Path

from bundle_model import bundle
from calibrate import calibrated
from teacher import Teacher, train_teacher
from tqdm import tqdm
from word_vectors import train_word_vectors

from elmo_hf import ElmoTokenizer, finetune, load_tagger
from elmo_hf.files.atomic import staged
from elmo_hf.files.text import read_lines
from elmo_hf.tagging.labelled import read_labelled
from elmo_hf.tagging.spans import agreement

SENTENCES = {  # that the teacher labels, from each part of the corpus
    "wikinews": 36_000,
    "current-events": 8_000,
    "oanc": 12_000,
    "state-union": 4_000,
    "simplewiki": 10_000,
    "wikipedia-general": 10_000,
    "wikipedia-recent": 10_000,
    "wikipedia-core": 4_000,
}
LEAST_TEACHER_F1 = 0.838  # 3 above a tagger that is trained without this teacher
WITHOUT_NAMES = 0.15  # the chance to keep a sentence that has no capital inside
TWEETS = ["wnut17/train.conll", "btc/train.conll.xz"]  # labelled anew, as their guidelines differ
ENCYCLOPEDIA_SETS = ["fewnerd", "docred", "crossner", "gum"]
LOWER_CASE, UPPER_CASE = 6, 30  # one sentence in so many gets such a copy
FIRST = {"epochs": 2, "batch_size": 64, "learning_rate": 4e-3, "dropout": 0.15, "lstm_size": 128}
LAST = {"epochs": 3, "batch_size": 32, "learning_rate": 1e-3, "dropout": 0.3}
RUN = 4  # neighbouring sentences are taken together, as each other's context

Rows = list[tuple[list[str], list[str]]]


def is_wanted(words: list[str], chance: random.Random) -> bool:
    """Favour the sentences that may hold a name."""
    return any(x != x.lower() and x != "I" for x in words[1:]) or chance.random() < WITHOUT_NAMES


def sentences_to_label(data: Path) -> list[list[str]]:
    tokenizer, chance = ElmoTokenizer(), random.Random(0)
    chosen = [words for name in TWEETS for words in read_labelled(data / "ner" / name).words]
    for name, count in SENTENCES.items():
        lines = list(read_lines(data / "corpus" / f"train-{name}.txt.xz"))
        runs = [lines[start : start + RUN] for start in range(0, len(lines), RUN)]
        chance.shuffle(runs)
        sentences = map(tokenizer.tokenize, chain.from_iterable(runs))
        chosen += islice((words for words in sentences if is_wanted(words, chance)), count)
    return chosen


def write_model_labels(data: Path, work: Path, output: Path) -> None:
    dev = read_labelled(data / "ner/uner-ewt/dev.iob2")
    if not (work / "teacher" / "model.safetensors").exists():
        train_teacher(read_labelled(data / "ner/uner-ewt/train.iob2"), work / "teacher")
    teacher = Teacher(work / "teacher", in_int8=True)
    f1 = agreement(dev.labels, teacher.label_in_context(dev.words))["f1"]
    print(f"The teacher's development F1 is {100 * f1:.1f}", flush=True)
    if f1 < LEAST_TEACHER_F1:
        raise SystemExit("That is too little to be worth learning from.")
    sentences = [*filter(teacher.can_read, sentences_to_label(data))]
    with staged(output) as partial, partial.open("w", encoding="utf-8") as file:
        for words, labels in zip(tqdm(sentences), teacher.label_in_context(sentences), strict=True):
            file.writelines(f"{word}\t{x}\n" for word, x in zip(words, labels, strict=True))
            file.write("\n")


def with_copies(*paths: Path) -> Rows:
    """The files' sentences, and some again in one case, as people type."""
    files = map(read_labelled, paths)
    rows = [row for file in files for row in zip(file.words, file.labels, strict=True)]
    copies = [(str.lower, rows[::LOWER_CASE]), (str.upper, rows[1::UPPER_CASE])]
    return rows + [([*map(case, words)], labels) for case, some in copies for words, labels in some]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds corpus and ner")
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    data, work = arguments.data, arguments.work
    if not (labelled := work / "model-labelled.conll").exists():
        write_model_labels(data, work, labelled)
    if not (vectors := work / "vectors.txt").exists():
        train_word_vectors(sorted(data.glob("corpus/train-*.xz")), vectors)

    ewt, dev = (data / f"ner/uner-ewt/{name}.iob2" for name in ("train", "dev"))
    others = [data / "ner" / name / "train.conll.xz" for name in ENCYCLOPEDIA_SETS]
    first = with_copies(labelled, *others, ewt)
    finetune(first, dev, work / "first", **FIRST, word_vectors=vectors, resume=True)
    finetune(with_copies(ewt), dev, work / "last", **LAST, model=work / "first", resume=True)
    tagger = calibrated(load_tagger(work / "last"), read_labelled(dev))
    bundle(tagger.model, tagger.tokenizer, "english-ner")


if __name__ == "__main__":
    main()

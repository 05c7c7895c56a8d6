"""Train the bundled tagger from the teacher in WORK/teacher, and put it in the package.

Each stage leaves its result in the work folder, so a stopped run goes on where it was.
"""

import argparse
import json
from pathlib import Path

from bundle_model import bundle
from teaching_text import corpus_sentences, tweets
from train_teacher import Sentence, sentences_of
from word_vectors import train_word_vectors

from elmo_hf import finetune, load_tagger
from elmo_hf.io.atomic import staged

CORPUS_SENTENCES = 105_000
LOWER_CASE = 6  # one gold sentence in so many is also learnt in lower case, as on the web
SETTINGS = {
    "teacher_epochs": 5,
    "epochs": 3,
    "batch_size": 128,
    "learning_rate": 4e-3,
    "dropout": 0.2,
    "lstm_size": 128,
    "cache_mb": 13_000,
}


def gold_sentences(path: Path) -> list[Sentence]:
    sentences = sentences_of(path)
    copied = sentences[::LOWER_CASE]
    return sentences + [([word.lower() for word in words], labels) for words, labels in copied]


def unlabelled_text(corpus: Path, sets: Path, saved: Path) -> list[list[str] | str]:
    """Choose the text for the teacher once, since drawing it reads the whole corpus."""
    if not saved.exists():
        texts = [*tweets(sets), *corpus_sentences(corpus, sets, CORPUS_SENTENCES)]
        with staged(saved) as partial:
            partial.write_text(json.dumps(texts), encoding="utf-8")
    return json.loads(saved.read_text(encoding="utf-8"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds corpus and ner")
    parser.add_argument("work", type=Path, help="the folder in which train_teacher.py has worked")
    arguments = parser.parse_args()
    corpus, sets, work = arguments.data / "corpus", arguments.data / "ner", arguments.work
    vectors = work / "vectors.txt"
    if not vectors.exists():
        train_word_vectors(sorted(corpus.glob("train-*.xz")), vectors)
    finetune(
        gold_sentences(sets / "uner-ewt" / "train.iob2"),
        sets / "uner-ewt" / "dev.iob2",
        work / "student",
        teacher=work / "teacher",
        unlabelled=unlabelled_text(corpus, sets, work / "unlabelled.json"),
        word_vectors=vectors,
        resume=True,
        **SETTINGS,
    )
    tagger = load_tagger(work / "student")
    tagger.model.set_gain(1)  # divided by a gain, small weights would lose digits in fp16
    bundle(tagger.model, tagger.tokenizer, "english-ner")


if __name__ == "__main__":
    main()

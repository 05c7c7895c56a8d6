"""Train the bundled tagger, and put it in the package."""

import argparse
from dataclasses import replace
from pathlib import Path

from bundle_model import bundle

from elmo_hf import load_tagger
from elmo_hf.tagging.finetune import finetune
from elmo_hf.tagging.labelled import LabelledFile, read_labelled

OTHER_SETS = ["fewnerd", "docred", "crossner", "btc", "gum"]
EWT_REPEATS = 3  # its guidelines are the ones to follow
SETTINGS = {"epochs": 4, "batch_size": 48, "learning_rate": 4e-3, "dropout": 0.2, "lstm_size": 128}
LOWERCASED = 12  # one sentence in so many, as people write on the web


def training_set(data: Path, news: Path) -> LabelledFile:
    ewt = read_labelled(data / "uner-ewt" / "train.iob2")
    files = [read_labelled(data / name / "train.conll.xz") for name in OTHER_SETS]
    pairs = [
        (words, labels)
        for file in [*files, read_labelled(news), *[ewt] * EWT_REPEATS]
        for words, labels in zip(file.words, file.labels, strict=True)
        # The tweets' handles and hashtags are names by other guidelines than ours.
        if not any(word[0] in "@#" and x != "O" for word, x in zip(words, labels, strict=True))
    ]
    words = [
        [word.lower() for word in words] if index % LOWERCASED == 0 else words
        for index, (words, _) in enumerate(pairs)
    ]
    return replace(ewt, name="mixture", words=words, labels=[labels for _, labels in pairs])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of labelled sets")
    parser.add_argument("news", type=Path, help="from label_news.py")
    parser.add_argument("vectors", help="from word_vectors.py")
    parser.add_argument("output", type=Path, help="for the run, which resumes")
    arguments = parser.parse_args()
    train = training_set(arguments.data, arguments.news)
    dev = read_labelled(arguments.data / "uner-ewt" / "dev.iob2")
    settings = {**SETTINGS, "word_vectors": arguments.vectors}
    finetune(train, dev, arguments.output, **settings, resume=True, cache_mb=8000)
    tagger = load_tagger(arguments.output)
    bundle(tagger.model, tagger.tokenizer, "english-ner")


if __name__ == "__main__":
    main()

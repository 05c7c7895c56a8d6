"""Compare the bundled tagger with spaCy's en_core_web_sm and dslim/bert-base-NER, on one thread.

Accuracy is on the words of a labelled file. Speed is from raw text to entities: the taggers take
turns, and each one's best round counts. spaCy runs only its NER, which has an encoder of its own.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from pathlib import Path

import spacy
import torch
from spacy.tokens import Doc
from transformers import pipeline

import elmo_hf
from elmo_hf.io.text import read_lines
from elmo_hf.tasks.spans import Span, agreement, as_labels
from elmo_hf.tasks.tagging.teacher import Teacher

SPACY, BERT = "en_core_web_sm", "dslim/bert-base-NER"
SPACY_TYPES = {"PERSON": "PER", "ORG": "ORG", "GPE": "LOC", "LOC": "LOC", "FAC": "LOC"}
LINES, BERT_LINES, ROUNDS = 2000, 100, 3

Sentences = list[list[str]]


def spacy_labels(nlp: spacy.Language, sentences: Sentences) -> Iterable[list[str]]:
    """Tag with spaCy, and drop the leading "the" and final "'s" that only its guidelines keep."""
    for doc in nlp.pipe(Doc(nlp.vocab, words) for words in sentences):
        spans = []
        for entity in (x for x in doc.ents if x.label_ in SPACY_TYPES):
            start = entity.start + 1 if entity[0].lower_ == "the" else entity.start
            end = entity.end - 1 if entity[-1].lower_ in ("'s", "’s", "'") else entity.end
            if start < end:
                spans.append(Span(start, end, SPACY_TYPES[entity.label_]))
        yield as_labels(spans, len(doc))


def bert_labels(sentences: Sentences) -> Iterable[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        return Teacher(BERT, ["B-PER", "B-ORG", "B-LOC"], "cpu").label(sentences, Path(folder))


def report_accuracy(path: Path, labellers: dict[str, Callable[[Sentences], Iterable]]) -> None:
    test = elmo_hf.read_labelled(path)
    lower = [[word.lower() for word in words] for words in test.words]
    for name, label in labellers.items():
        scores, lowered = (agreement(test.labels, label(x)) for x in (test.words, lower))
        types = ", ".join(f"{kind} {100 * x['f1']:.1f}" for kind, x in scores["types"].items())
        figures = f"F1 {100 * scores['f1']:.1f} ({types}), lower-cased {100 * lowered['f1']:.1f}"
        print(f"{name}: {figures}", flush=True)


def report_speed(path: Path, taggers: dict[str, Callable[[list[str]], Iterable]]) -> None:
    lines, tokenizer = list(islice(read_lines(path), LINES)), elmo_hf.ElmoTokenizer()
    speeds = dict.fromkeys(taggers, 0.0)
    for _ in range(ROUNDS):
        for name, tag in taggers.items():
            sample = lines[:BERT_LINES] if name == BERT else lines
            words, began = sum(len(tokenizer.tokenize(x)) for x in sample), time.perf_counter()
            list(tag(sample))
            speeds[name] = max(speeds[name], words / (time.perf_counter() - began))
    for name, speed in speeds.items():
        print(f"{name}: {speed:,.0f} words/s, {speed / speeds[SPACY]:.2f} times spaCy's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labelled", type=Path, help="for accuracy")
    parser.add_argument("--text", type=Path, help="for speed: one raw sentence a line")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    ours = {f"bundled, {x}": elmo_hf.load_tagger(precision=x) for x in ("fp32", "int8")}
    nlp = spacy.load(SPACY, enable=["ner"])
    if arguments.labelled:
        labellers = {name: tagger.label for name, tagger in ours.items()}
        labellers |= {SPACY: partial(spacy_labels, nlp), BERT: bert_labels}
        report_accuracy(arguments.labelled, labellers)
    if arguments.text:
        bert = pipeline("ner", BERT, aggregation_strategy="first")
        taggers = {name: tagger.tag for name, tagger in ours.items()}
        report_speed(arguments.text, taggers | {SPACY: nlp.pipe, BERT: bert})


if __name__ == "__main__":
    main()

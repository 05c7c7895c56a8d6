"""Measure what a trained model keeps and learns when `finetune` goes on from it, with defaults.

`product` adds a type to the bundled tagger from 100 sentences of WNUT-17 that have a product, and
`spacy` does the same with `spacy train` from en_core_web_sm. `domain` labels the old types in 100
sentences of another domain. `classes` adds an intent to a classifier of 20 intents. The old types
are scored on English-EWT. Without --test, only development data are scored.
"""

import argparse
import csv
import lzma
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import mean

import spacy
from spacy.tokens import Doc, DocBin

from elmo_hf import BUNDLED_MODEL, BUNDLED_TAGGER, evaluate, finetune, load_tagger, read_labelled
from elmo_hf.tasks.spans import agreement

SENTENCES, RAW_SENTENCES = 100, 1500
OLD = {"PER": "PER", "LOC": "LOC", "ORG": "ORG"}
NEW = {"PRODUCT": "PRODUCT"}
WNUT_TYPES = {"person": "PER", "location": "LOC", "corporation": "ORG", "group": "ORG"}
SPACY_TYPES = {"PERSON": "PER", "ORG": "ORG", "GPE": "LOC", "LOC": "LOC", "FAC": "LOC"}
OLD_INTENTS, NEW_INTENTS, NEW_TEXTS, OLD_TEXTS = 20, 3, 30, 5

Labels = list[list[str]]
Sentences = list[tuple[list[str], list[str]]]  # words and labels


def sentences_of(path: Path) -> Sentences:
    return list(read_labelled(path))


def renamed(labels: list[str], types: Mapping[str, str]) -> list[str]:
    """Rename the given types, and make all others O."""
    return [label[:2] + types[label[2:]] if label[2:] in types else "O" for label in labels]


def f1(gold: Sentences, found: Labels, types: Mapping[str, str]) -> float:
    wanted = set(types.values())
    truth = [renamed(labels, {name: name for name in wanted}) for _, labels in gold]
    return 100 * agreement(truth, [renamed(labels, types) for labels in found])["f1"]


def tagged(model: str | Path, sentences: Sentences) -> Labels:
    return list(load_tagger(model).label([words for words, _ in sentences]))


@contextmanager
def trained(train: object, model: str | Path, **options: object) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        finetune(train, None, folder, model=model, **options)
        yield Path(folder)


class Benchmark:
    def __init__(self, data: Path, split: str, seed: int, spacy_model: str) -> None:
        self.data, self.split, self.seed, self.spacy_model = data, split, seed, spacy_model
        self.ewt = sentences_of(data / "ner" / "uner-ewt" / f"{split}.iob2")

    def wnut(self, split: str, types: Mapping[str, str]) -> Sentences:
        sentences = sentences_of(self.data / "ner" / "wnut17" / f"{split}.conll")
        return [(words, renamed(labels, types)) for words, labels in sentences]

    def products(self, others: Mapping[str, str]) -> tuple[Sentences, Sentences]:
        """Draw training sentences from those with a product. The rest are for development."""

        def with_a_product(split: str) -> Sentences:
            sentences = self.wnut(split, {"product": "PRODUCT", **others})
            return [sentence for sentence in sentences if "B-PRODUCT" in sentence[1]]

        pool = with_a_product("train") + with_a_product("dev")
        random.Random(self.seed).shuffle(pool)
        scored = with_a_product("test") if self.split == "test" else pool[SENTENCES:]
        return pool[:SENTENCES], scored

    def show(
        self, way: str, on_ewt: Labels, scored: Sentences, found: Labels, old: Mapping[str, str]
    ) -> None:
        finds = sum(labels.count("B-PRODUCT") for labels in on_ewt)
        scores = f"old types {f1(self.ewt, on_ewt, old):.1f}, PRODUCT {f1(scored, found, NEW):.1f}"
        print(f"{way}: {scores}, {finds} PRODUCTs in English-EWT", flush=True)

    def add_products(
        self, way: str, model: str, others: Mapping[str, str], **options: object
    ) -> None:
        train, scored = self.products(others)
        with trained(train, model, seed=self.seed, **options) as folder:
            self.show(way, tagged(folder, self.ewt), scored, tagged(folder, scored), OLD)

    def product(self) -> None:
        print(f"before: old types {f1(self.ewt, tagged(BUNDLED_TAGGER, self.ewt), OLD):.1f}")
        self.add_products("going on", BUNDLED_TAGGER, {})

    def alone(self) -> None:
        self.add_products("a new tagger for PRODUCT alone", BUNDLED_MODEL, {})

    def labelled(self) -> None:
        self.add_products("going on, with the old types labelled", BUNDLED_TAGGER, WNUT_TYPES)

    def rehearsal(self) -> None:
        sentences = sentences_of(self.data / "ner" / "uner-ewt" / "train.iob2")
        raw = [words for words, _ in random.Random(self.seed).sample(sentences, RAW_SENTENCES)]
        self.add_products("going on, with raw text", BUNDLED_TAGGER, {}, unlabelled=raw)

    def spacy(self) -> None:
        """Train spaCy's NER on nine tenths, as ours is. The tenth chooses its best model."""
        train, scored = self.products({})
        before = spacy.load(self.spacy_model)
        with tempfile.TemporaryDirectory() as folder:
            cut = len(train) // 10
            for name, sentences in ("train", train[cut:]), ("dev", train[:cut]):
                docs = (Doc(before.vocab, words, ents=labels) for words, labels in sentences)
                DocBin(docs=docs).to_disk(Path(folder, f"{name}.spacy"))
            pipeline = spacy.blank("en")
            pipeline.add_pipe("ner", source=before)
            config = pipeline.config
            config["components"]["ner"] = {"source": self.spacy_model}
            config.to_disk(Path(folder, "config.cfg"))
            paths = ["--paths.train=train.spacy", "--paths.dev=dev.spacy"]
            command = ["train", "config.cfg", "--output=.", f"--system.seed={self.seed}", *paths]
            program = [sys.executable, "-m", "spacy", *command]
            subprocess.run(program, cwd=folder, check=True, stdout=sys.stderr)
            after = spacy.load(Path(folder, "model-best"))
        for way, nlp in ("spaCy before", before), ("spacy train", after):
            on_ewt, found = spacy_labels(nlp, self.ewt), spacy_labels(nlp, scored)
            self.show(way, on_ewt, scored, found, SPACY_TYPES)

    def domain(self) -> None:
        """Adapt to three domains. Two have only a training file, of which a part is scored."""
        draws = random.Random(self.seed)
        train = draws.sample(self.wnut("train", WNUT_TYPES), SENTENCES)
        domains = {"wnut17": (train, self.wnut(self.split, WNUT_TYPES))}
        for name in "btc", "crossner":
            sentences = sentences_of(self.data / "ner" / name / "train.conll.xz")
            random.Random(0).shuffle(sentences)
            scored = sentences[3000:4000] if self.split == "test" else sentences[2000:2600]
            domains[name] = draws.sample(sentences[:2000], SENTENCES), scored
        for name, (train, scored) in domains.items():
            with trained(train, BUNDLED_TAGGER, seed=self.seed) as folder:
                before, after = (
                    f1(scored, tagged(x, scored), OLD) for x in (BUNDLED_TAGGER, folder)
                )
                kept = f1(self.ewt, tagged(folder, self.ewt), OLD)
            print(f"{name}: from {before:.1f} to {after:.1f}; English-EWT {kept:.1f}", flush=True)

    def classes(self) -> None:
        """Add each of a few intents in turn, alone or beside a few texts of each old intent."""
        train, scored = self.intents("train"), self.intents(self.split)
        names = sorted(train)
        random.Random(self.seed).shuffle(names)
        old, new = names[:OLD_INTENTS], names[-NEW_INTENTS:]
        options = {"task": "classification", "seed": self.seed}

        def accuracy(model: Path, intents: list[str]) -> float:
            return 100 * evaluate([x for name in intents for x in scored[name]], model)["accuracy"]

        with trained([x for name in old for x in train[name]], BUNDLED_MODEL, **options) as base:
            print(f"before: old intents {accuracy(base, old):.1f}")
            for count in 0, OLD_TEXTS:
                reminders = [x for name in old for x in train[name][::20][:count]]
                kept, learnt = [], []
                for name in new:
                    rows = random.Random(self.seed).sample(train[name], NEW_TEXTS) + reminders
                    with trained(rows, base, **options) as folder:
                        kept.append(accuracy(folder, old))
                        learnt.append(accuracy(folder, [name]))
                scores = f"old intents {mean(kept):.1f}, the new one {mean(learnt):.1f}"
                print(f"with {count} texts of each old intent: {scores}", flush=True)

    def intents(self, split: str) -> dict[str, list[tuple[str, str]]]:
        found: dict[str, list[tuple[str, str]]] = {}
        path = self.data / "classes" / "intents" / f"{split}.csv.xz"
        with lzma.open(path, "rt", encoding="utf-8") as file:
            for text, intent in islice(csv.reader(file), 1, None):
                found.setdefault(intent, []).append((text, intent))
        return found


def spacy_labels(nlp: spacy.Language, sentences: Sentences) -> Labels:
    docs = nlp.get_pipe("ner").pipe(Doc(nlp.vocab, words) for words, _ in sentences)
    return [[f"{x.ent_iob_}-{x.ent_type_}" if x.ent_type else "O" for x in doc] for doc in docs]


PARTS = ["product", "alone", "labelled", "rehearsal", "spacy", "domain", "classes"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds ner and classes")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--test", action="store_true", help="score the test splits")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--spacy-model", default="en_core_web_sm", help="a package or a folder")
    arguments = parser.parse_args()
    split = "test" if arguments.test else "dev"
    benchmark = Benchmark(arguments.data, split, arguments.seed, arguments.spacy_model)
    for part in arguments.parts:
        getattr(benchmark, part)()


if __name__ == "__main__":
    main()

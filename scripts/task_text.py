"""Choose the raw text that the teachers for roles and for coreference label.

None of it is in a split on which their students are scored.
"""

import random
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from teaching_text import tweets

from elmo_hf import ElmoTokenizer, read, read_texts
from elmo_hf.io.text import read_lines
from elmo_hf.runtime.sentences import split_sentences

Words = list[str]
Document = list[Words]

TOKENIZER = ElmoTokenizer(word_style="treebank")  # as the bundled models split text

# The treebank has blogs, emails, reviews and answers, so sentences with "I" or "you" are favoured.
PERSONAL = re.compile(r"\b(?:I(?= [a-z]|['’])|[Yy]our?|[Ww]e|me|[Mm]y)\b")
PERSONAL_SENTENCES, QUERIES, TURNS = 24_000, 4_000, 12_000
OTHER_SENTENCES = {"oanc": 7_000, "wikinews": 7_000, "simplewiki": 4_000}
MAX_SENTENCE_WORDS = 60

DOCUMENT_WORDS = 900
EXCERPTS_OF_A_NOVEL = 8
OTHER_DOCUMENTS = {"wikinews": 300, "wikipedia-general": 200, "oanc": 130, "state-union": 30}
TELLING_WORDS = 8  # a shorter sentence may be in two texts by chance


def sentences(data: Path) -> list[Words]:
    """Draw sentences that are like web text, in random order."""
    generator = random.Random(0)
    corpus = chain(*map(read_lines, sorted(data.glob("corpus/train-*.xz"))))
    sources = [
        (filter(PERSONAL.search, corpus), PERSONAL_SENTENCES),
        (read_texts(data / "classes/intents/train.csv.xz").texts, QUERIES),
        (read_lines(data / "dialogue/train.txt.xz"), TURNS),
        *((_corpus(data, name), count) for name, count in OTHER_SENTENCES.items()),
    ]
    drawn = [line for lines, count in sources for line in generator.sample(list(lines), count)]
    fiction = chain(*_documents_of(data, "litbank", "train"))
    every = [*map(TOKENIZER.tokenize, drawn), *fiction, *tweets(data / "ner")]

    scored = (read(data / f"roles/{split}.conll.xz", task="roles") for split in ("dev", "test"))
    barred = {_letters(row["words"]) for row in chain(*scored)}
    short = {_letters(words): words for words in every if len(words) <= MAX_SENTENCE_WORDS}
    chosen = [words for letters, words in short.items() if letters not in barred]
    return generator.sample(chosen, len(chosen))


def fiction(data: Path, novels: Path) -> list[Document]:
    """Draw excerpts from the whole texts of the novels whose openings are trained on."""
    generator, excerpts = random.Random(0), []
    lines = read_lines(data / "coreference/litbank/train.conll.gz")
    for name in re.findall(r"#begin document \((\w+)_brat\)", "\n".join(lines)):
        text = "\n".join(read_lines(novels / f"{name}.txt"))
        places = split_sentences(text, TOKENIZER.word_offsets(text), wrapped=True)
        parts = list(_parts([text[start:end] for start, end in words] for words in places))
        excerpts += generator.sample(parts, min(EXCERPTS_OF_A_NOVEL, len(parts)))
    return _unscored(excerpts, data, "litbank")


def non_fiction(data: Path) -> list[Document]:
    """Draw runs of sentences. The corpus keeps those of an article together, but marks no ends."""
    generator, excerpts = random.Random(0), []
    for name, count in OTHER_DOCUMENTS.items():
        for part in generator.sample(list(_parts(map(str.split, _corpus(data, name)))), count):
            excerpts.append([TOKENIZER.tokenize(" ".join(words)) for words in part])
    return _unscored(excerpts, data, "ontogum")


def _corpus(data: Path, name: str) -> Iterator[str]:
    return read_lines(data / f"corpus/train-{name}.txt.xz")


def _documents_of(data: Path, corpus: str, split: str) -> list[Document]:
    rows = read(data / f"coreference/{corpus}/{split}.conll.gz", task="coreference")
    return [row["sentences"] for row in rows]


def _parts(text: Iterable[Words]) -> Iterator[Document]:
    part, size = [], 0
    for words in text:
        part.append(words)
        size += len(words)
        if size >= DOCUMENT_WORDS:
            yield part
            part, size = [], 0


def _unscored(documents: list[Document], data: Path, corpus: str) -> list[Document]:
    """Leave out each document that shares a sentence with a development or a test split."""
    scored = chain(*_documents_of(data, corpus, "dev"), *_documents_of(data, corpus, "test"))
    barred = {_letters(words) for words in scored if len(words) >= TELLING_WORDS}
    return [document for document in documents if barred.isdisjoint(map(_letters, document))]


def _letters(words: Words) -> str:
    return re.sub(r"\W+", "", "".join(words).casefold())

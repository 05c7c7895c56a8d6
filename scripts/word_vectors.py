"""Train the word2vec vectors from which the bundled tagger's table starts. This needs gensim."""

import random
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from gensim.models import Word2Vec

from elmo_hf.io.atomic import staged
from elmo_hf.io.text import read_lines

WORDS, SIZE = 55_000, 48  # a larger table would not fit in the wheel
WORD = re.compile(r"\w+|[^\w\s]")  # plainer than the tokenizer's, and faster


def train_word_vectors(corpus: Iterable[Path], output: Path) -> None:
    lines = [line.lower() for path in corpus for line in read_lines(path)]
    random.Random(0).shuffle(lines)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as text:
        text.writelines(" ".join(WORD.findall(line)) + "\n" for line in lines)
        text.flush()
        # A narrow window groups words by kind, rather than by topic.
        options = {"vector_size": SIZE, "window": 3, "alpha": 0.05, "sample": 1e-4, "epochs": 3}
        vectors = Word2Vec(corpus_file=text.name, max_final_vocab=WORDS, workers=1, **options).wv
    vectors.vectors -= vectors.vectors.mean(0)
    vectors.vectors /= vectors.vectors.std(1, keepdims=True)
    with staged(output) as partial:
        vectors.save_word2vec_format(str(partial))

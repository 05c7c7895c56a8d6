"""The untrained tagger that a fine-tuning run starts from."""

import math
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
import torch

from ..characters import FIRST_FEATURE, numbered
from ..configuration_elmo import HEADS, ElmoConfig
from ..files.text import read_lines
from ..loading import load_model
from ..modeling_elmo import ElmoForTokenClassification, ElmoModel
from ..settings import Finetuning
from ..tokenization_elmo import ElmoTokenizer
from .labelled import LabelledFile

MIN_STEPS = 600
MIN_WORD_COUNT = 2  # rarer words train the vector of unknown words
COMMON_VECTORS = 100_000  # taken from the top of a file of word vectors, beside the training words


def default_epochs(sentences: int, batch_size: int) -> int:
    """Ten, or up to forty if that is what a small file needs to make enough steps."""
    return min(max(10, math.ceil(MIN_STEPS / math.ceil(sentences / batch_size))), 40)


def starting_tagger(
    recipe: Finetuning, train: LabelledFile
) -> tuple[ElmoForTokenClassification, ElmoTokenizer]:
    base, tokenizer = load_model(ElmoModel, recipe.model)
    full = recipe.head == "crf"
    counts = Counter(word.lower() for words in train.words for word in words)
    vectors = read_word_vectors(recipe.word_vectors, counts) if recipe.word_vectors else {}
    common = [word for word, count in counts.most_common() if full and count >= MIN_WORD_COUNT]
    words, labels = list(dict.fromkeys([*vectors, *common])), train.label_names()
    options: dict[str, Any] = {
        **HEADS[recipe.head],
        "id2label": dict(enumerate(labels)),
        "label2id": numbered(labels),
        "use_elmo": recipe.elmo != "none",
        "mix_top_only": recipe.elmo == "top",
        "freeze_bilm": not recipe.unfreeze,
        "classifier_dropout": recipe.dropout if full else 0.1,
        "word_feature_vocab_size": FIRST_FEATURE + len(words) if words else 0,
        "word_feature_size": len(vectors[words[0]]) if vectors else 50,
        "char_feature_vocab_size": 0,
        "task_lstm_size": recipe.lstm_size,
    }
    model = ElmoForTokenClassification(ElmoConfig.from_dict({**base.config.to_dict(), **options}))
    model.elmo.load_state_dict(base.state_dict())
    if vectors and (table := model.task_encoder.words):
        rows = slice(FIRST_FEATURE, FIRST_FEATURE + len(vectors))
        table.weight.data[rows] = torch.from_numpy(np.stack([*vectors.values()]))

    tables: dict[str, Any] = {"feature_words": words, "feature_characters": []}
    if not base.config.word_embedding_size:
        tables["vocabulary"] = None  # that of a softmax, which a tagger does not have
    return model, ElmoTokenizer.from_pretrained(
        tokenizer.name_or_path, lowercase_features=True, **tables
    )


def read_word_vectors(path: str, wanted: Collection[str]) -> dict[str, np.ndarray]:
    """GloVe's or word2vec's text format. Words are lowercased; the first of each kind counts."""
    vectors: dict[str, np.ndarray] = {}
    size = 0
    for number, line in enumerate(read_lines(path), start=1):
        cells = line.replace("\t", " ").rstrip(" ").rsplit(" ", size or -1)
        if not line.strip() or (not size and len(cells) == 2 and all(map(str.isdigit, cells))):
            continue
        size, word = size or len(cells) - 1, cells[0].lower()
        if word not in vectors and (len(vectors) < COMMON_VECTORS or word in wanted):
            try:
                vectors[word] = np.array(cells[1:], dtype=np.float32).reshape(max(size, 1))
                np.asarray_chkfinite(vectors[word])
            except ValueError:
                raise ValueError(f"{path}, line {number}: not a word and {size} numbers") from None
    if not vectors:
        raise ValueError(f"{path} holds no word vectors")
    return vectors

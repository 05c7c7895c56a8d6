"""The model that a fine-tuning run starts from: with a new head, or with the one that it has."""

import math
import sys
import warnings
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
import torch

from ..characters import FIRST_FEATURE, numbered
from ..configuration_elmo import HEADS, ElmoConfig
from ..files.text import printable, read_lines
from ..loading import load_config, load_model
from ..modeling_elmo import ElmoModel
from ..settings import Finetuning
from ..tokenization_elmo import ElmoTokenizer
from .tasks import TASKS, Task

CONTINUING_RATE = 1e-3  # a new head's rate would undo what a trained one knows
MIN_STEPS = 600
MIN_WORD_COUNT = 2  # rarer words train the vector of unknown words
COMMON_VECTORS = 100_000  # taken from the top of a file of word vectors, beside the training words


def default_epochs(examples: int, batch_size: int, usual: int = 10) -> int:
    """The usual number, or up to forty if that is what a small file needs to make enough steps."""
    return min(max(usual, math.ceil(MIN_STEPS / math.ceil(examples / batch_size))), 40)


def settings_of_its_head(task: Task, chosen: dict[str, Any], data: Any) -> dict[str, Any] | None:
    """Those of the head that the model has already, if training can go on from it."""
    config = load_config(name := chosen.get("model", Finetuning.model))
    if not (
        heads := [
            x for x in TASKS.values() if x.model_class.__name__ in (config.architectures or [])
        ]
    ):
        return None
    own = {
        "head": task.heads[not config.task_lstm_layers],
        "elmo": "top" if config.mix_top_only else "mix" if config.use_elmo else "none",
        "lstm_size": config.task_lstm_size,
        "word_vectors": None,
    }
    wanted = {label for labels in task.targets(data, config.label_names) for label in labels}
    if heads != [task]:
        cause = f"it is a {heads[0].noun}"
    elif lacking := sorted(wanted - {*config.label_names}):
        cause = f"it lacks the labels {', '.join(lacking[:5])}"
    elif changed := [key for key, value in own.items() if chosen.get(key, value) != value]:
        cause = f"--{changed[0].replace('_', '-')} asks for another"
    else:
        print(printable(f"Going on from the head of {name}."), file=sys.stderr)
        return {**own, "dropout": config.classifier_dropout, "learning_rate": CONTINUING_RATE}
    warnings.warn(f"starting a new head, and not from that of {name}: {cause}", stacklevel=3)
    return None


def starting_model(
    task: Task, recipe: Finetuning, data: Any, keeps_head: bool
) -> tuple[Any, ElmoTokenizer]:
    base, tokenizer = load_model(task.model_class if keeps_head else ElmoModel, recipe.model)
    options: dict[str, Any] = {"freeze_bilm": not recipe.unfreeze}
    options["classifier_dropout"] = 0.1 if recipe.head == "linear" else recipe.dropout
    if columns := getattr(data, "text_columns", None):
        options["text_columns"] = columns
    if not keeps_head:
        return _with_a_new_head(task, recipe, data, base, tokenizer, options)
    model = task.model_class(ElmoConfig.from_dict({**base.config.to_dict(), **options}))
    model.load_state_dict(base.state_dict())
    return model, tokenizer


def _with_a_new_head(
    task: Task,
    recipe: Finetuning,
    data: Any,
    base: ElmoModel,
    tokenizer: ElmoTokenizer,
    options: dict[str, Any],
) -> tuple[Any, ElmoTokenizer]:
    full, texts = recipe.head != "linear", task.inputs(data, tokenizer)
    counts = Counter(word.lower() for parts in texts for words in parts for word in words)
    vectors = read_word_vectors(recipe.word_vectors, counts) if recipe.word_vectors else {}
    common = [word for word, count in counts.most_common() if full and count >= MIN_WORD_COUNT]
    words, labels = list(dict.fromkeys([*vectors, *common])), data.label_names()
    if len(labels) < 2 and "text_columns" in options:
        raise ValueError(f"{data.name} has one label alone, {labels[0]!r}: choose a --label-column")
    options = {
        **HEADS["linear"],
        "pooling": "mean",
        **HEADS[recipe.head],
        **options,
        "problem_type": None,
        "type_vocab_size": 0,
        "id2label": dict(enumerate(labels)),
        "label2id": numbered(labels),
        "use_elmo": recipe.elmo != "none",
        "mix_top_only": recipe.elmo == "top",
        "word_feature_vocab_size": FIRST_FEATURE + len(words) if words else 0,
        "word_feature_size": len(vectors[words[0]]) if vectors else 50,
        "char_feature_vocab_size": 0,
        "task_lstm_size": recipe.lstm_size,
    }
    model = task.model_class(ElmoConfig.from_dict({**base.config.to_dict(), **options}))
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

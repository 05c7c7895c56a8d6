"""A Transformer that tags entities: the bundled tagger's teacher, and its peer in the benchmark."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    Trainer,
    TrainingArguments,
    set_seed,
)
from transformers.trainer_utils import get_last_checkpoint

from elmo_hf.batching import windows
from elmo_hf.characters import numbered
from elmo_hf.crf import Crf
from elmo_hf.engines.cpu import int8
from elmo_hf.engines.cpu.kernels import PORTABLE
from elmo_hf.engines.cpu.native import best_build
from elmo_hf.tagging.labelled import LabelledFile
from elmo_hf.tagging.spans import to_iob2

BASE, BATCH_SIZE, EPOCHS = "FacebookAI/roberta-base", 32, 4
PASSAGE_WORDS = 100  # neighbouring sentences often tell what kind of thing a name is
MAX_PIECES = 256  # of a passage in training, which its whole batch is padded to


class Int8Linear(nn.Module):
    """Twice as fast on a CPU. It rounds each row by its own scale, which torch's own does not."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.width, self.product = layer.out_features, int8.product(layer, best_build() or PORTABLE)

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, 1)  # (sentences * pieces, inputs)
        return self.product(rows, rows.new_empty(len(rows), self.width)).unflatten(0, x.shape[:2])


class Teacher:
    def __init__(self, name: str | Path, in_int8: bool = False) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForTokenClassification.from_pretrained(name)
        encoder = self.model.base_model.encoder
        for path, layer in list(encoder.named_modules()):
            if in_int8 and isinstance(layer, nn.Linear):
                encoder.set_submodule(path, Int8Linear(layer))

    def label(self, sentences: Iterable[list[str]]) -> Iterator[list[str]]:
        """CoNLL's MISC, which our guidelines lack, becomes O."""
        for window in filter(None, windows(sentences)):
            for labels in self._label_window(window):
                yield to_iob2(["O" if "MISC" in label else label for label in labels])

    def can_read(self, words: list[str]) -> bool:
        """A passage of addresses, or in another script, has more pieces than the model takes."""
        pieces = self.tokenizer(words, is_split_into_words=True).input_ids
        return len(pieces) <= 4 * min(len(words) + 1, PASSAGE_WORDS)

    def label_in_context(self, sentences: list[list[str]]) -> Iterator[list[str]]:
        """For sentences in the order of their text."""
        labels = chain.from_iterable(self.label(passages(sentences, PASSAGE_WORDS)))
        return (to_iob2([*islice(labels, len(words))]) for words in sentences)

    @torch.inference_mode()
    def _label_window(self, sentences: list[list[str]]) -> list[list[str]]:
        """The best valid path through the scores of each word's first piece."""
        encoded = self.tokenizer(sentences, is_split_into_words=True)
        order = sorted(range(len(sentences)), key=lambda index: len(encoded.input_ids[index]))
        names, labels = [*self.model.config.id2label.values()], {}
        for start in range(0, len(order), BATCH_SIZE):
            indices = order[start : start + BATCH_SIZE]
            rows = [{"input_ids": encoded.input_ids[index]} for index in indices]
            logits = self.model(**self.tokenizer.pad(rows, return_tensors="pt")).logits
            firsts = [_first_pieces(encoded, index) for index in indices]
            scores = [row[[*x.values()]] for row, x in zip(logits, firsts, strict=True)]
            lengths = torch.tensor([*map(len, firsts)])
            best = Crf(len(names)).decode(pad_sequence(scores, batch_first=True), lengths, names)
            for index, words, path in zip(indices, firsts, best.argmax(2).tolist(), strict=True):
                labels[index] = dict(zip(words, (names[i] for i in path), strict=False))
        return [[labels[i].get(n, "O") for n in range(len(x))] for i, x in enumerate(sentences)]


def passages(sentences: Iterable[list[str]], size: int) -> list[list[str]]:
    """Whole sentences, joined while they fit in `size` words."""
    joined: list[list[str]] = []
    for sentence in sentences:
        if not joined or len(joined[-1]) + len(sentence) > size:
            joined.append([])
        joined[-1] += sentence
    return joined


def train_teacher(data: LabelledFile, folder: Path) -> None:
    """A stopped run resumes."""
    set_seed(0)
    sizes = range(PASSAGE_WORDS, 0, -7)[:EPOCHS]  # each reading of the text is cut in other places
    words, labels = (
        [passage for size in sizes for passage in passages(column, size)]
        for column in (data.words, data.labels)
    )
    ids = numbered(data.label_names())
    tokenizer = AutoTokenizer.from_pretrained(BASE, add_prefix_space=True)
    model = AutoModelForTokenClassification.from_pretrained(
        BASE, label2id=ids, id2label=dict(enumerate(ids)), attention_probs_dropout_prob=0.0
    )
    model.roberta.embeddings.requires_grad_(False)
    encoded, rows = tokenizer(words, is_split_into_words=True), []
    for index, pieces in enumerate(encoded.input_ids):
        rows.append({"input_ids": pieces, "labels": [-100] * len(pieces)})
        for word, piece in _first_pieces(encoded, index).items():
            rows[-1]["labels"][piece] = ids[labels[index][word]]
    rows = [row for row in rows if len(row["labels"]) <= MAX_PIECES]  # a few are all addresses
    arguments = TrainingArguments(
        str(folder),
        num_train_epochs=1,
        per_device_train_batch_size=8,
        train_sampling_strategy="group_by_length",
        learning_rate=5e-5,
        warmup_steps=100,
        weight_decay=0.01,
        logging_steps=50,
        save_steps=200,
        save_total_limit=1,
        report_to="none",
    )
    collator = DataCollatorForTokenClassification(tokenizer)
    trainer = Trainer(model, arguments, collator, rows, processing_class=tokenizer)
    folder.mkdir(parents=True, exist_ok=True)
    trainer.train(resume_from_checkpoint=get_last_checkpoint(str(folder)))
    trainer.save_model()


def _first_pieces(encoded: Any, index: int) -> dict[int, int]:
    firsts: dict[int, int] = {}
    for piece, word in enumerate(encoded.word_ids(index)):
        if word is not None:
            firsts.setdefault(word, piece)
    return firsts

"""A Transformer that tags entities: the bundled tagger's teacher, and its peer in the benchmark."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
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
from elmo_hf.engines.cpu import int8
from elmo_hf.engines.cpu.kernels import PORTABLE
from elmo_hf.engines.cpu.native import best_build
from elmo_hf.tagging.spans import to_iob2

BASE, BATCH_SIZE, FROZEN_LAYERS = "FacebookAI/roberta-base", 32, 4

Rows = list[tuple[list[str], list[str]]]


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

    @torch.inference_mode()
    def _label_window(self, sentences: list[list[str]]) -> list[list[str]]:
        """Each word gets the label of its first piece."""
        encoded = self.tokenizer(sentences, is_split_into_words=True)
        order = sorted(range(len(sentences)), key=lambda index: len(encoded.input_ids[index]))
        labels = [["O"] * len(words) for words in sentences]
        for start in range(0, len(order), BATCH_SIZE):
            indices = order[start : start + BATCH_SIZE]
            rows = [{"input_ids": encoded.input_ids[index]} for index in indices]
            logits = self.model(**self.tokenizer.pad(rows, return_tensors="pt")).logits
            for index, best in zip(indices, logits.argmax(2).tolist(), strict=True):
                for word, piece in _first_pieces(encoded, index).items():
                    labels[index][word] = self.model.config.id2label[best[piece]]
        return labels


def train_teacher(train: Rows, folder: Path) -> None:
    """A stopped run resumes."""
    set_seed(0)
    ids = numbered(sorted({label for _, labels in train for label in labels}))
    tokenizer = AutoTokenizer.from_pretrained(BASE, add_prefix_space=True)
    model = AutoModelForTokenClassification.from_pretrained(
        BASE, label2id=ids, id2label=dict(enumerate(ids)), attention_probs_dropout_prob=0.0
    )
    for lower in model.roberta.embeddings, model.roberta.encoder.layer[:FROZEN_LAYERS]:
        lower.requires_grad_(False)  # which saves their backward pass
    encoded, rows = tokenizer([words for words, _ in train], is_split_into_words=True), []
    for index, (pieces, (_, labels)) in enumerate(zip(encoded.input_ids, train, strict=True)):
        rows.append({"input_ids": pieces, "labels": [-100] * len(pieces)})
        for word, piece in _first_pieces(encoded, index).items():
            rows[-1]["labels"][piece] = ids[labels[word]]
    arguments = TrainingArguments(
        str(folder),
        num_train_epochs=3,
        per_device_train_batch_size=BATCH_SIZE,
        train_sampling_strategy="group_by_length",
        learning_rate=8e-5,
        warmup_steps=60,
        weight_decay=0.01,
        logging_steps=50,
        save_strategy="epoch",
        save_total_limit=1,
        report_to="none",
    )
    collator = DataCollatorForTokenClassification(tokenizer)
    trainer = Trainer(model, arguments, collator, rows, processing_class=tokenizer)
    folder.mkdir(parents=True, exist_ok=True)
    trainer.train(resume_from_checkpoint=get_last_checkpoint(str(folder)))
    trainer.save_model()


def _first_pieces(encoded: Any, index: int) -> dict[int, int]:
    pieces = reversed(list(enumerate(encoded.word_ids(index))))
    return {word: piece for piece, word in pieces if word is not None}

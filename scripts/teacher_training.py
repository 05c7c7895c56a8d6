"""The teachers for roles and for coreference share this encoder, and train and label alike."""

import argparse
import json
import math
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from pathlib import Path
from typing import Generic, TypeVar

import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

from elmo_hf.io.atomic import staged

ENCODER = "FacebookAI/roberta-base"
FROZEN_LAYERS = 4  # the lowest, which then need no backward pass
WINDOW_PIECES = 384
BATCH_PIECES = 400
ENCODER_RATE = 5e-5
HEAD_RATE = 1e-3
WARMUP_SHARE = 0.05
SECONDS_BETWEEN_CHECKPOINTS = 600
WEIGHTS, LABELS = "teacher.safetensors", "labels.jsonl"  # in the work folder
BATCHES_IN_A_PART = 100

Batch = TypeVar("Batch")


class WordEncoder(nn.Module):
    """This encoder gives each word the Transformer's vector of its first piece."""

    def __init__(self, bf16: bool) -> None:
        super().__init__()
        self.bf16 = bf16
        self.tokenizer = AutoTokenizer.from_pretrained(ENCODER)
        self.transformer = AutoModel.from_pretrained(
            ENCODER,
            add_pooling_layer=False,
            attention_probs_dropout_prob=0.0,  # which is slow on a CPU
            attn_implementation="eager",  # the fused kernel's backward pass is slow there too
        )
        self.transformer.embeddings.requires_grad_(False)
        self.transformer.encoder.layer[:FROZEN_LAYERS].requires_grad_(False)
        self.size: int = self.transformer.config.hidden_size

    def forward(self, texts: Sequence[list[str]]) -> list[Tensor]:
        """Return (words, size) for each text. A long text is read in windows of equal length."""
        pieces = [self._pieces(words) for words in texts]
        windows = [window for text in pieces for window in _windows(list(chain(*text)))]
        begin, end = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        rows = {"input_ids": [[begin, *window, end] for window in windows]}
        batch = self.tokenizer.pad(rows, return_tensors="pt").to(self.transformer.device)
        with torch.autocast(self.transformer.device.type, torch.bfloat16, enabled=self.bf16):
            states = self.transformer(**batch).last_hidden_state.float()  # (windows, pieces, size)
        inner = [row[1 : 1 + len(window)] for row, window in zip(states, windows, strict=True)]
        starts = [0, *accumulate(len(word) for text in pieces for word in text)][:-1]
        return list(torch.cat(inner)[starts].split([len(words) for words in texts]))

    def by_length(self, texts: Sequence[list[str]]) -> list[list[int]]:
        """Group the texts' indices into batches. Pieces count, since one address has hundreds."""
        lengths = [sum(map(len, self._pieces(words))) for words in texts]
        batches: list[list[int]] = [[]]
        for index in sorted(range(len(texts)), key=lengths.__getitem__):
            if len(batches[-1]) * lengths[index] > BATCH_PIECES:
                batches.append([])
            batches[-1].append(index)
        return batches

    def _pieces(self, words: list[str]) -> list[list[int]]:
        return self.tokenizer([f" {word}" for word in words], add_special_tokens=False).input_ids


def _windows(pieces: list[int]) -> list[list[int]]:
    size = math.ceil(len(pieces) / math.ceil(len(pieces) / WINDOW_PIECES))
    return [pieces[start : start + size] for start in range(0, len(pieces), size)]


def padded(rows: Sequence[Tensor], fill: int = 0) -> Tensor:
    return pad_sequence(list(rows), batch_first=True, padding_value=fill)


class Teacher(nn.Module, ABC, Generic[Batch]):
    def __init__(self, bf16: bool) -> None:
        super().__init__()
        self.encoder = WordEncoder(bf16)

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor: ...

    @abstractmethod
    def dev_scores(self) -> dict[str, float]:
        """Score the development data. The entry "f1" chooses the best epoch."""

    @abstractmethod
    def records(self, batch: Batch) -> list[dict[str, object]]:
        """Label a batch, in the task's plain layout."""


def argument_parser(description: str | None, units: str, epochs: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of all the data sets")
    parser.add_argument("work", type=Path, help="a folder for the teacher and its labels")
    parser.add_argument("--epochs", type=int, default=epochs)
    parser.add_argument("--bf16", action="store_true", help="use bfloat16, if the hardware has it")
    parser.add_argument("--sample", type=int, help=f"read only so many {units}, as a trial")
    return parser


def train(teacher: Teacher[Batch], batches: list[Batch], epochs: int, work: Path) -> None:
    """Keep the best epoch's weights in the work folder. A stopped run goes on."""
    work.mkdir(parents=True, exist_ok=True)
    teacher.to("cuda" if torch.cuda.is_available() else "cpu")
    steps = epochs * len(batches)
    optimizer = _optimizer(teacher)
    schedule = get_linear_schedule_with_warmup(optimizer, int(WARMUP_SHARE * steps), steps)
    parts = {"teacher": teacher, "optimizer": optimizer, "schedule": schedule}
    checkpoint = work / "checkpoint.pt"
    history: list[dict[str, float]] = []
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        history = saved.pop("history")
        for name, part in parts.items():
            part.load_state_dict(saved.pop(name))

    saved_at = time.monotonic()
    for step in range(schedule.last_epoch, steps):  # which counts steps, despite its name
        epoch, position = divmod(step, len(batches))
        torch.manual_seed(step)
        loss = teacher.train().loss(random.Random(epoch).sample(batches, len(batches))[position])
        loss.backward()
        nn.utils.clip_grad_norm_(teacher.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        print(f"step {step + 1} of {steps}: loss {loss.item():.4f}", flush=True)

        ends_an_epoch = position + 1 == len(batches)
        if ends_an_epoch:
            _score_and_keep_the_best(teacher, history, work)
        if ends_an_epoch or time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS:
            state = {name: part.state_dict() for name, part in parts.items()}
            torch.save({**state, "history": history}, work / "partial")
            (work / "partial").replace(checkpoint)
            saved_at = time.monotonic()


@torch.no_grad()
def label(teacher: Teacher[Batch], batches: list[Batch], work: Path) -> None:
    """Write the best epoch's labels in the work folder. A stopped run goes on."""
    load_model(teacher.eval(), work / WEIGHTS)
    (work / "parts").mkdir(exist_ok=True)
    batches = random.Random(0).sample(batches, len(batches))
    parts = []
    for start in range(0, len(batches), BATCHES_IN_A_PART):
        path, part = work / "parts" / f"{start}.jsonl", batches[start : start + BATCHES_IN_A_PART]
        if not path.exists():
            _write(path, (f"{json.dumps(row)}\n" for x in part for row in teacher.records(x)))
        parts.append(path.read_text(encoding="utf-8"))
        print(f"labelled {start + len(part)} of {len(batches)} batches", flush=True)
    _write(work / LABELS, parts)


def _write(path: Path, pieces: Iterable[str]) -> None:
    with staged(path) as partial:
        partial.write_text("".join(pieces), encoding="utf-8")


def _optimizer(teacher: Teacher[Batch]) -> torch.optim.AdamW:
    encoder = [weight for weight in teacher.encoder.parameters() if weight.requires_grad]
    head = [x for name, x in teacher.named_parameters() if not name.startswith("encoder.")]
    groups = [{"params": encoder, "lr": ENCODER_RATE}, {"params": head, "lr": HEAD_RATE}]
    return torch.optim.AdamW(groups, weight_decay=0.01, fused=True)


@torch.no_grad()
def _score_and_keep_the_best(
    teacher: Teacher[Batch], history: list[dict[str, float]], work: Path
) -> None:
    scores = teacher.eval().dev_scores()
    print(f"epoch {len(history) + 1}: {scores}", flush=True)
    if all(scores["f1"] > earlier["f1"] for earlier in history):
        save_model(teacher, str(work / "partial"))
        (work / "partial").replace(work / WEIGHTS)
    history.append(scores)
    (work / "scores.json").write_text(json.dumps(history, indent=2), encoding="utf-8")

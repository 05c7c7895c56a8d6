"""A Transformers tagger scores words here, whatever its tokenizer and its number of positions."""

from itertools import accumulate, chain

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForTokenClassification

from elmo_hf.model.tokenization_elmo import valid_text
from elmo_hf.tasks.teachers import load_teacher, positions_of

BATCH_SIZE = 32

Pieces = list[int]


class TeacherModel:
    def __init__(self, name: str, device: str | None) -> None:
        load = AutoModelForTokenClassification.from_pretrained
        self.model, self.tokenizer = load_teacher(load, name, device)

    def scores(self, sentences: list[list[str]], fallback: Tensor) -> list[Tensor]:
        """Return (words, labels) for each sentence, from the first piece of each word.

        A word for which the tokenizer has no piece gets the `fallback` scores.
        """
        pieces, lead = self._split(list(dict.fromkeys(chain(*sentences))))
        results = [fallback.repeat(len(words), 1) for words in sentences]
        sample = next((word for word in pieces if pieces[word]), None)
        if sample is None:
            return results
        texts = [[piece for word in words for piece in pieces[word]] for words in sentences]
        piece_scores = self._piece_scores(texts, *self._special_pieces(valid_text(sample)))
        for words, found, result in zip(sentences, piece_scores, results, strict=True):
            starts = accumulate((len(pieces[word]) for word in words), initial=0)
            for index, (word, start) in enumerate(zip(words, starts, strict=False)):
                if pieces[word]:
                    result[index] = found[start + lead[word]]
        return results

    def _split(self, words: list[str]) -> tuple[dict[str, Pieces], dict[str, int]]:
        """Return each word's pieces as in running text, and how many are only the space before it.

        Words are split one at a time, since a Python tokenizer cannot say whose each piece is.
        """
        [space] = self._encode([" "])
        with_space, bare = self._encode([f" {word}" for word in words]), self._encode(words)
        lead = {}
        for word, pieces, without in zip(words, with_space, bare, strict=True):
            # If a tokenizer adds the space by itself, its model learnt the label on that piece.
            is_ours = pieces != without and pieces[: len(space)] == space and pieces != space
            lead[word] = len(space) if is_ours else 0
        return dict(zip(words, with_space, strict=True)), lead

    def _encode(self, texts: list[str]) -> list[Pieces]:
        valid = list(map(valid_text, texts))
        return self.tokenizer(valid, add_special_tokens=False, verbose=False).input_ids

    def _special_pieces(self, sample: str) -> tuple[Pieces, Pieces]:
        """Find the pieces that the tokenizer puts before and after a text, such as [CLS]."""
        encoded = self.tokenizer(f" {sample}", return_special_tokens_mask=True, verbose=False)
        inner = [i for i, is_special in enumerate(encoded.special_tokens_mask) if not is_special]
        return encoded.input_ids[: inner[0]], encoded.input_ids[inner[-1] + 1 :]

    def _piece_scores(self, texts: list[Pieces], before: Pieces, after: Pieces) -> list[Tensor]:
        """Return (pieces, labels) for each text."""
        size = positions_of(self.model, self.tokenizer) - len(before) - len(after)
        plans = [windows(len(text), size) for text in texts]
        rows = [
            [*before, *text[read], *after]
            for text, plan in zip(texts, plans, strict=True)
            for read, _ in plan
        ]
        logits = (row[len(before) :] for row in self._logits(rows))
        return [torch.cat([next(logits)[kept] for _, kept in plan]) for plan in plans]

    @torch.no_grad()
    def _logits(self, rows: list[Pieces]) -> list[Tensor]:
        """Run the model on batches of a like length, and return its logits in the rows' order."""
        logits = [torch.empty(0, self.model.config.num_labels or 0)] * len(rows)
        order = sorted((i for i, row in enumerate(rows) if row), key=lambda i: len(rows[i]))
        for start in range(0, len(order), BATCH_SIZE):
            batch = order[start : start + BATCH_SIZE]
            ids = [torch.tensor(rows[index], device=self.model.device) for index in batch]
            output = self.model(
                input_ids=pad_sequence(ids, True, self.tokenizer.pad_token_id or 0),
                attention_mask=pad_sequence([torch.ones_like(row) for row in ids], True),
            )
            for index, found in zip(batch, output.logits.float().cpu(), strict=True):
                logits[index] = found
        return logits


def windows(length: int, size: int) -> list[tuple[slice, slice]]:
    """Plan how a text is read: which pieces each window reads, and which of its results are kept.

    Windows overlap, and only their middles are kept, so that a piece has context on both sides.
    """
    margin = size // 4
    plan: list[tuple[slice, slice]] = []
    done = 0
    while done < length or not plan:
        start = max(0, done - margin)
        end = length if start + size >= length else start + size - margin
        plan.append((slice(start, start + size), slice(done - start, end - start)))
        done = end
    return plan

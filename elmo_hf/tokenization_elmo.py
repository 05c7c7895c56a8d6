"""The tokenizer: one position per word, and the word's spelling in `char_ids`."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from tokenizers import Regex, Tokenizer, models, pre_tokenizers
from transformers import BatchEncoding, TokenizersBackend
from transformers.utils import to_py_obj

from .characters import BEGIN_WORD, read_word, spell
from .word_pattern import WHOLE_WORD_MARK, WORD_PATTERN

UNKNOWN_WORD = "<UNK>"
IGNORED_LABEL = -100
_NOT_TEXT = re.compile(f"[\ud800-\udfff{WHOLE_WORD_MARK}]")


class ElmoTokenizer(TokenizersBackend):
    """Splits text into words and spells them.

    Every word has the unknown id in `input_ids`: that makes the pipelines cut it from the text and
    never take it for a subword. `vocabulary` lists the words of a language model's softmax.
    """

    model_input_names = ["input_ids", "char_ids", "attention_mask"]

    def __init__(
        self,
        max_characters_per_token: int = 50,
        vocabulary: Sequence[str] | None = None,
        **kwargs: Any,
    ) -> None:
        if vocabulary is not None and UNKNOWN_WORD not in vocabulary:
            raise ValueError(f"the vocabulary must hold {UNKNOWN_WORD}")
        self.max_characters_per_token = max_characters_per_token
        self.vocabulary = None if vocabulary is None else list(vocabulary)
        # Unigram, unlike WordPiece, keeps the text of an unknown word in `Encoding.tokens`.
        backend = Tokenizer(models.Unigram([("<unk>", 0.0)], unk_id=0))
        backend.pre_tokenizer = pre_tokenizers.Split(Regex(WORD_PATTERN), "removed", invert=True)
        kwargs.pop("vocab", None)  # loading supplies the backend's one entry
        defaults = {"unk_token": "<unk>", "pad_token": "<pad>", "split_special_tokens": True}
        super().__init__(
            max_characters_per_token=max_characters_per_token,
            vocabulary=self.vocabulary,
            **{**defaults, **kwargs, "tokenizer_object": backend},
        )

    def __call__(
        self,
        text: Any = None,
        text_pair: Any = None,
        *,
        is_split_into_words: bool = False,
        return_tensors: Any = None,
        return_labels: bool = False,
        **kwargs: Any,
    ) -> BatchEncoding:
        """Encode as any tokenizer does. `return_labels` adds each word's index in `vocabulary`."""
        if is_split_into_words and isinstance(text, str):
            raise ValueError("with is_split_into_words=True, pass a list of words, not a string")
        if (
            isinstance(text, list) and not text and not is_split_into_words
        ):  # the parent fails on an empty batch
            return BatchEncoding({name: [] for name in self.model_input_names})
        mark = WHOLE_WORD_MARK if is_split_into_words else ""
        batch = super().__call__(
            _prepare(text, mark),
            _prepare(text_pair, mark),
            is_split_into_words=is_split_into_words,
            **kwargs,
        )
        encodings = batch.encodings or []
        extra = {"char_ids": [self._char_ids(encoding) for encoding in encodings]}
        if return_labels:
            extra["labels"] = [self._labels(encoding) for encoding in encodings]
        if return_tensors is not None and not _is_batch(batch["input_ids"]):
            batch.update({key: [value] for key, value in batch.items() if key != "length"})
        return _assemble(batch, extra, return_tensors)

    def pad(
        self,
        encoded_inputs: Any,
        *args: Any,
        padding_side: str | None = None,
        return_tensors: Any = None,
        **kwargs: Any,
    ) -> BatchEncoding:
        """Pad as any tokenizer does, `char_ids` included. The collators call this."""
        if isinstance(encoded_inputs, Mapping):
            columns = dict(encoded_inputs)
        else:
            keys = encoded_inputs[0] if len(encoded_inputs) else ["input_ids"]
            columns = {key: [row[key] for row in encoded_inputs] for key in keys}
        char_ids = columns.pop("char_ids", None)
        side = padding_side or self.padding_side
        kwargs.update(padding_side=side, return_tensors=return_tensors)
        batch = super().pad(columns, *args, **kwargs)
        if char_ids is None or not len(batch["input_ids"]):
            return batch

        input_ids = batch["input_ids"]
        if not _is_batch(input_ids):
            input_ids, char_ids = [input_ids], [char_ids]
        padded = []
        for ids, rows in zip(input_ids, char_ids, strict=True):
            rows = np.asarray(rows, dtype=np.int64).reshape(-1, self.max_characters_per_token)
            missing = len(ids) - len(rows)
            padded.append(np.pad(rows, [(missing, 0) if side == "left" else (0, missing), (0, 0)]))
        if not isinstance(batch["input_ids"], list):  # the parent keeps the kind of its input
            return_tensors = "np" if isinstance(batch["input_ids"], np.ndarray) else "pt"
        return _assemble(BatchEncoding(dict(batch)), {"char_ids": padded}, return_tensors)

    def tokenize(
        self, text: Any, pair: Any = None, add_special_tokens: bool = False, **kwargs: Any
    ) -> list[str]:
        return _words(self(text, pair, **kwargs).tokens())

    def encode(self, *args: Any, **kwargs: Any) -> Any:
        return self(*args, **kwargs)["input_ids"]

    def decode(self, token_ids: Any, skip_special_tokens: bool = False, **kwargs: Any) -> Any:
        """Turn `char_ids` back into words, one space apart. `input_ids` hold no text."""
        ids = to_py_obj(token_ids)
        first = next((item for item in ids if item), None) if isinstance(ids, list) else None
        if isinstance(first, list) and isinstance(first[0], list):
            return [_read_sentence(rows) for rows in ids]
        if first == BEGIN_WORD:
            return read_word(ids)
        if isinstance(first, list) and any(row[:1] == [BEGIN_WORD] for row in ids):
            return _read_sentence(ids)
        return super().decode(ids, skip_special_tokens, **kwargs)

    def _char_ids(self, encoding: Any) -> np.ndarray:
        rows = spell(_words(encoding.tokens), self.max_characters_per_token)
        rows[np.equal(encoding.attention_mask, 0)] = 0
        return rows

    def _labels(self, encoding: Any) -> np.ndarray:
        index = self._word_index
        unknown = index[UNKNOWN_WORD]
        labels = np.array([index.get(word, unknown) for word in encoding.tokens], dtype=np.int64)
        labels[np.equal(encoding.attention_mask, 0)] = IGNORED_LABEL
        return labels

    @cached_property
    def _word_index(self) -> dict[str, int]:
        if self.vocabulary is None:
            raise ValueError("return_labels needs a language model's tokenizer, with a vocabulary")
        return {word: index for index, word in enumerate(self.vocabulary)}


def _prepare(text: Any, mark: str) -> Any:
    """Mark each string, after replacing what is not text, one for one so that offsets hold."""
    if isinstance(text, str):
        return _NOT_TEXT.sub("\ufffd", text) + mark
    if isinstance(text, tuple):  # the backend tells a pair from a list by its type
        return tuple(_prepare(item, mark) for item in text)
    if isinstance(text, Sequence | np.ndarray):
        return [_prepare(item, mark) for item in text]
    return text


def _words(tokens: list[str]) -> list[str]:
    return ["" if token == WHOLE_WORD_MARK else token for token in tokens]


def _is_batch(input_ids: Any) -> bool:
    return len(input_ids) > 0 and np.ndim(input_ids[0]) > 0


def _read_sentence(rows: list[list[int]]) -> str:
    return " ".join(read_word(row) for row in rows if any(row))


def _assemble(
    batch: BatchEncoding, extra: dict[str, list[np.ndarray]], tensor_type: Any
) -> BatchEncoding:
    """Add columns given as one array per sentence, in the form that the caller asked for."""
    is_batch = _is_batch(batch["input_ids"])
    for key, arrays in extra.items():
        if tensor_type is None:
            batch[key] = [array.tolist() for array in arrays] if is_batch else arrays[0].tolist()
        else:  # arrays convert several times faster than nested lists, and keep empty axes
            batch[key] = arrays if is_batch else list(arrays[0])
    if tensor_type is not None and "offset_mapping" in batch and is_batch:
        offsets = batch["offset_mapping"]
        batch["offset_mapping"] = [np.array(row, dtype=np.int64).reshape(-1, 2) for row in offsets]
    return batch.convert_to_tensors(tensor_type)

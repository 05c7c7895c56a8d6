"""The tokenizer: one position per word, and the word's spelling in `char_ids`."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from tokenizers import Regex, Tokenizer, models, pre_tokenizers
from transformers import BatchEncoding, TokenizersBackend
from transformers.utils import to_py_obj

from .characters import BEGIN_WORD, UNKNOWN_CHARACTER, read_word, spell
from .lookup import Features, numbered
from .word_pattern import PATTERNS, WHOLE_WORD_MARK

UNKNOWN_WORD = "<UNK>"
IGNORED_LABEL = -100
_NOT_TEXT = re.compile(f"[\ud800-\udfff{WHOLE_WORD_MARK}]")


class ElmoTokenizer(TokenizersBackend):
    """Splits text into words and spells them.

    Every word has the unknown id in `input_ids`: that makes the pipelines cut it from the text and
    never take it for a subword. docs/tokenizer.md describes the options, which are tables of words
    and characters that only some models have.
    """

    model_input_names = ["input_ids", "char_ids", "attention_mask"]

    def __init__(
        self,
        max_characters_per_token: int = 50,
        vocabulary: Sequence[str] | None = None,
        *,
        split: str = "words",
        unknown_word: str = UNKNOWN_WORD,
        gives_vocab_ids: bool = False,
        alphabet: Sequence[str] | None = None,
        feature_words: Sequence[str] = (),
        feature_characters: Sequence[str] = (),
        lowercase_features: bool = True,
        **kwargs: Any,
    ) -> None:
        if (vocabulary is not None or gives_vocab_ids) and unknown_word not in (vocabulary or []):
            raise ValueError(f"the vocabulary must hold {unknown_word}")
        if split not in PATTERNS:
            raise ValueError(f"split must be {' or '.join(map(repr, PATTERNS))}, not {split!r}")
        self.max_characters_per_token = max_characters_per_token
        self.vocabulary = None if vocabulary is None else list(vocabulary)
        self.unknown_word = unknown_word
        self.alphabet = None if alphabet is None else list(alphabet)
        self._character_ids = (
            None if alphabet is None else numbered(alphabet, UNKNOWN_CHARACTER + 1)
        )
        self._features = Features(feature_words, feature_characters, lowercase_features)
        self._word_shapes: dict[str, tuple[int, ...]] = {"char_ids": (max_characters_per_token,)}
        if gives_vocab_ids:
            self._word_shapes["vocab_ids"] = ()
        if feature_words or feature_characters:
            self._word_shapes["feature_ids"] = (self._features.width,)
        # Unigram, unlike WordPiece, keeps the text of an unknown word in `Encoding.tokens`.
        backend = Tokenizer(models.Unigram([("<unk>", 0.0)], unk_id=0))
        backend.pre_tokenizer = pre_tokenizers.Split(Regex(PATTERNS[split]), "removed", invert=True)
        kwargs.pop("vocab", None)  # loading supplies the backend's one entry
        defaults = {"unk_token": "<unk>", "pad_token": "<pad>", "split_special_tokens": True}
        super().__init__(
            max_characters_per_token=max_characters_per_token,
            vocabulary=self.vocabulary,
            split=split,
            unknown_word=unknown_word,
            gives_vocab_ids=gives_vocab_ids,
            alphabet=self.alphabet,
            feature_words=list(feature_words),
            feature_characters=list(feature_characters),
            lowercase_features=lowercase_features,
            **{**defaults, **kwargs, "tokenizer_object": backend},
        )
        self.model_input_names = ["input_ids", *self._word_shapes, "attention_mask"]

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
        if isinstance(text, list) and not (text or is_split_into_words):  # the parent would fail
            return BatchEncoding({name: [] for name in self.model_input_names})
        mark = WHOLE_WORD_MARK if is_split_into_words else ""
        batch = super().__call__(
            _prepare(text, mark),
            _prepare(text_pair, mark),
            is_split_into_words=is_split_into_words,
            **kwargs,
        )
        encodings = batch.encodings or []
        names = [*self._word_shapes, *(["labels"] if return_labels else [])]
        extra = {name: [self._column(name, encoding) for encoding in encodings] for name in names}
        is_pair = any(encoding.n_sequences > 1 for encoding in encodings)
        if is_pair and kwargs.get("return_token_type_ids") is None:
            extra["token_type_ids"] = [np.array(e.type_ids, dtype=np.int64) for e in encodings]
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
        ours = {name: columns.pop(name) for name in self._word_shapes if name in columns}
        side = padding_side or self.padding_side
        kwargs.update(padding_side=side, return_tensors=return_tensors)
        batch = super().pad(columns, *args, **kwargs)
        input_ids = batch["input_ids"]
        if not ours or not len(input_ids):
            return batch

        if not isinstance(input_ids, list):  # the parent keeps the kind of its input
            return_tensors = "np" if isinstance(input_ids, np.ndarray) else "pt"
        if not _is_batch(input_ids):
            input_ids, ours = [input_ids], {name: [rows] for name, rows in ours.items()}
        padded = {
            name: [
                _pad_rows(rows, len(ids), self._word_shapes[name], side)
                for ids, rows in zip(input_ids, sentences, strict=True)
            ]
            for name, sentences in ours.items()
        }
        return _assemble(BatchEncoding(dict(batch)), padded, return_tensors)

    def tokenize(
        self, text: Any, pair: Any = None, add_special_tokens: bool = False, **kwargs: Any
    ) -> list[str]:
        if isinstance(text, str) and pair is None and not kwargs:
            text = _prepare(text, "")
            return [text[start:end] for start, end in self.word_offsets(text)]
        return _words(self(text, pair, **kwargs).tokens())

    def word_offsets(self, text: str) -> list[tuple[int, int]]:
        """Where each word of raw text starts and ends. Far cheaper than encoding it."""
        found = self.backend_tokenizer.pre_tokenizer.pre_tokenize_str(_prepare(text, ""))
        return [offsets for _, offsets in found]

    def encode(self, *args: Any, **kwargs: Any) -> Any:
        return self(*args, **kwargs)["input_ids"]

    def decode(self, token_ids: Any, skip_special_tokens: bool = False, **kwargs: Any) -> Any:
        """Turn `char_ids` back into words, one space apart. `input_ids` hold no text."""
        ids = to_py_obj(token_ids)
        first = next((item for item in ids if item), None) if isinstance(ids, list) else None
        if isinstance(first, list) and isinstance(first[0], list):
            return [self._read_sentence(rows) for rows in ids]
        if first == BEGIN_WORD:
            return read_word(ids, self.alphabet)
        if isinstance(first, list) and any(row[:1] == [BEGIN_WORD] for row in ids):
            return self._read_sentence(ids)
        return super().decode(ids, skip_special_tokens, **kwargs)

    def _read_sentence(self, rows: list[list[int]]) -> str:
        return " ".join(read_word(row, self.alphabet) for row in rows if any(row))

    def _column(self, name: str, encoding: Any) -> np.ndarray:
        """One of our own outputs, for one sentence."""
        words, width = _words(encoding.tokens), self.max_characters_per_token
        if name == "char_ids":
            rows = spell(words, width, self._character_ids)
        elif name == "feature_ids":
            rows = self._features(words)
        else:
            if self.alphabet is not None:  # such models were trained on words that were cut first
                words = [word[: width - 2] for word in words]
            unknown = self._word_index[self.unknown_word]
            rows = np.array([self._word_index.get(w, unknown) for w in words], dtype=np.int64)
        rows[np.equal(encoding.attention_mask, 0)] = IGNORED_LABEL if name == "labels" else 0
        return rows

    @cached_property
    def _word_index(self) -> dict[str, int]:
        if self.vocabulary is None:
            raise ValueError("return_labels needs a language model's tokenizer, with a vocabulary")
        return numbered(self.vocabulary)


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


def _pad_rows(rows: Any, length: int, shape: tuple[int, ...], side: str) -> np.ndarray:
    padded = np.zeros((length, *shape), dtype=np.int64)
    start = length - len(rows) if side == "left" else 0
    padded[start : start + len(rows)] = np.asarray(rows).reshape(-1, *shape)
    return padded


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

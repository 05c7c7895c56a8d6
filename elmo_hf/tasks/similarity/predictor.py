"""An encoder gives each text one vector of unit length."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from transformers.utils import ModelOutput

from elmo_hf.io.documents import Document, read_documents, texts_in
from elmo_hf.io.results import Row
from elmo_hf.io.sources import Source
from elmo_hf.model.modeling_elmo import ElmoForSimilarity
from elmo_hf.runtime.batching import Sentence, as_string, chunks, words_at, words_of
from elmo_hf.tasks.predictor import Predictor
from elmo_hf.tasks.result import Result
from elmo_hf.tasks.runner import Item, Runner, tokenized
from elmo_hf_settings import MODEL, PRECISION
from elmo_hf_settings.options import options_of, takes
from elmo_hf_settings.reading import ReadOptions


@dataclass(frozen=True, eq=False)
class TextVector(Result):
    """This is what an encoder says of one text.

    Attributes:
        vector: A float32 array of unit length.
    """

    text: str
    vector: np.ndarray

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TextVector) and self.to_dict() == other.to_dict()

    def to_dict(self) -> dict[str, object]:
        """Return the `text`, and its `vector` as a list."""
        return {"text": self.text, "vector": self.vector.tolist()}

    def table_row(self, row: Row) -> Row:
        numbers = {f"v{index}": f"{x:.6f}" for index, x in enumerate(self.vector)}
        return {"text": self.text, **numbers}


class SplitText(NamedTuple):
    text: Sentence
    words: list[str]


class Encoder(Predictor[SplitText, TextVector]):
    """This is a sentence encoder with its tokenizer. `load_encoder` makes one."""

    task, model_class = "similarity", ElmoForSimilarity

    @takes(*options_of(ReadOptions, "pretokenized", "text_column"))
    def encode(self, texts: Iterable[object], **options: object) -> np.ndarray:
        """Return a float32 array with a row of unit length for each of `texts`.

        The product of two rows is the cosine of their texts.

        Args:
            texts: Strings or lists of words, a `Series`, or the rows of a `DataFrame`, a `Dataset`
                or a list of dictionaries.
        """
        rows = [result.vector for result in self.predict(texts, None, **options)]
        return np.array(rows, dtype=np.float32).reshape(-1, self.model.config.pooler_size)

    def _read(self, source: Source, reading: ReadOptions) -> Iterator[tuple[Document, SplitText]]:
        for document in read_documents(source, reading):
            words = words_at(document.place, document.text, self.tokenizer)
            yield document, SplitText(document.text, words)

    def _prepare(self, texts: Iterable[object], reading: ReadOptions) -> Iterator[SplitText]:
        for index, text in enumerate(texts_in(texts, reading.text_columns)):
            given = text.split() if reading.pretokenized and isinstance(text, str) else text
            words = words_of(given, self.tokenizer, index)
            yield SplitText(given if isinstance(given, str) else words, words)

    def _run(self, inputs: Iterable[SplitText]) -> Iterator[TextVector]:
        for chunk in chunks(inputs, size=lambda x: len(x.words)):
            vectors = vectors_of(self.runner, (x.words for x in chunk))
            yield from map(TextVector, (as_string(x.text) for x in chunk), vectors)


def load_encoder(
    model: str | Path = MODEL, device: str | None = None, precision: str = PRECISION
) -> Encoder:
    """Load a sentence encoder. The default is the English one in the package.

    Args:
        model: A folder or a Hub repository. `device` and `precision` are as for `load`.

    >>> texts = ["Is it going to rain?", "What is the weather like?", "Book a table for two."]
    >>> rain, weather, table = load_encoder().encode(texts)
    >>> bool(rain @ weather > rain @ table)
    True
    """
    return Encoder.load(model, device, precision)


def vectors_of(runner: Runner, texts: Iterable[list[str]]) -> Iterator[np.ndarray]:
    def decode(batch: list[Item], output: ModelOutput) -> Iterable[np.ndarray]:
        return output["pooler_output"].float().cpu().numpy()

    return runner.map((Item([words]) for words in texts), tokenized, decode)

"""What `embed_file` is to embed: lines of text or proteins, all checked before the work begins."""

import json
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from ..batching import naming_long_sentences, words_of
from ..files.fasta import is_fasta, read_fasta
from ..files.text import naming_lines, read_lines, source_name
from ..settings import INPUT_FORMATS
from ..tokenization_elmo import ElmoTokenizer
from .writers import Key


class Inputs:
    """They wait in a temporary `file`, so that even a pipe can be counted and read again."""

    def __init__(
        self,
        path: str | Path,
        file: IO[str],
        input_format: str | None,
        pretokenized: bool,
        encoding: str | None,
        slashes: bool,
    ) -> None:
        """Unless the output takes `slashes` in a name, those in an id become underscores."""
        if input_format not in (None, *INPUT_FORMATS):
            raise ValueError(f"input_format must be 'text' or 'fasta', not {input_format!r}")
        self.name, self.file, self.count = source_name(path), file, 0
        lines = read_lines(path, encoding)
        start = list(islice(lines, 20))
        self.fasta = input_format == "fasta" if input_format else is_fasta(path, start)
        self.pretokenized, lines = pretokenized, chain(start, lines)
        texts = ((index + 1, index, line) for index, line in enumerate(lines))
        with naming_lines(self.name, "line"):
            for entry in read_fasta(lines, str if slashes else _flat) if self.fasta else texts:
                print(json.dumps(entry), file=file)
                self.count += 1

    def keys(self) -> Iterator[Key]:
        return (key for _, key, _ in self._entries())

    def words(self, tokenizer: ElmoTokenizer) -> Iterator[tuple[Key, list[str]]]:
        split: Any = list if self.fasta else str.split if self.pretokenized else str
        with naming_long_sentences(self.name):
            for line, key, text in self._entries():
                yield key, words_of(split(text), tokenizer, line)

    def _entries(self) -> Iterator[tuple[int, Key, str]]:
        self.file.seek(0)
        return map(json.loads, self.file)


def _flat(id_: str) -> str:
    if "/" in id_:
        warnings.warn("HDF5 has no / in a name, so each in an id becomes _", stacklevel=2)
    return id_.replace("/", "_")

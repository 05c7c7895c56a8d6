"""Give each input of `embed_file` its key, and check them all before the work begins."""

import errno
import json
import sqlite3
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from elmo_hf.io.documents import Document
from elmo_hf.io.records import Place
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.batching import words_at

from .writers import Key


class Inputs:
    """The inputs wait in a database on disk.

    So even a pipe can be counted and read again, and a repeated id is found in little memory.
    """

    def __init__(self, file: Path, allows_slashes: bool, several_files: bool) -> None:
        self.allows_slashes, self.several_files = allows_slashes, several_files
        self.count = 0
        self.database = sqlite3.connect(file)
        self.database.execute("pragma journal_mode = off")
        self.database.execute("pragma synchronous = off")
        self.database.execute("begin")  # so that nothing is written until its cache is full
        self.database.execute(
            "create table inputs (name text unique, key text, place text, text text)"
        )

    def add(self, documents: Iterable[Document]) -> None:
        for document in documents:
            key = self._key(document)
            # The name is the key as the output spells it, so 1 and "1" count as the same.
            row = [json.dumps(x) for x in (str(key), key, document.place, document.text)]
            try:
                self.database.execute("insert into inputs values (?, ?, ?, ?)", row)
            except sqlite3.IntegrityError:
                raise self._repeated(key, document.place) from None
            except sqlite3.OperationalError as error:  # it says no more of a full disk
                raise OSError(errno.ENOSPC, str(error)) from error
            self.count += 1

    def keys(self) -> Iterator[Key]:
        for (key,) in self.database.execute("select key from inputs order by rowid"):
            yield json.loads(key)

    def words(self, tokenizer: ElmoTokenizer) -> Iterator[tuple[Key, list[str]]]:
        for row in self.database.execute("select key, place, text from inputs order by rowid"):
            key, place, text = map(json.loads, row)
            yield key, words_at(Place(*place), text, tokenizer)

    def close(self) -> None:
        self.database.close()

    def _key(self, document: Document) -> Key:
        """Use a document's id, or else its number from 0, with its file's name among several."""
        if document.id is not None:
            key = str(document.id)
        elif self.several_files:
            key = f"{document.place.source}:{document.place.number - 1}"
        else:
            return self.count
        if self.allows_slashes:
            return key
        if document.id is not None and "/" in key:
            warnings.warn("HDF5 has no / in a name, so each in an id becomes _", stacklevel=2)
        return key.replace("/", "_")

    def _repeated(self, key: Key, place: Place) -> ValueError:
        query = "select place from inputs where name = ?"
        [stored] = self.database.execute(query, [json.dumps(str(key))]).fetchone()
        first = Place(*json.loads(stored))
        where = f"{first.unit} {first.number}" if first.source == place.source else first
        return place.error(f"the id {key!r} is repeated: {where} has it too")

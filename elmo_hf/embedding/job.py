"""Embedding a whole text: shared among processes, and resumed after an interruption.

Each window of sentences becomes a file, named by its model and words, so that a rerun finds it and
a changed run cannot mistake it. The first process then joins them in the format that was asked for.
"""

import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch

from ..batching import Sentence, split_words, windows
from ..files.atomic import staged
from .embedder import Embedder, Embedding
from .writers import choose_writer

PART_FORMAT = 2  # a part of another layout has another name, and is computed again


def embed_to_file(
    embedder: Embedder, sentences: Iterable[Sentence], output: Path, layers: str
) -> None:
    write, folder = choose_writer(output), output.with_name(f".{output.name}.parts")
    rank, processes = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    if processes > 1:
        torch.distributed.init_process_group("gloo")
    settings, parts = f"{PART_FORMAT} {_fingerprint(embedder)} {layers}", []
    for number, window in enumerate(windows(split_words(sentences, embedder.tokenizer))):
        digest = hashlib.sha256(json.dumps([settings, window]).encode()).hexdigest()
        parts.append(folder / f"{number}-{digest[:24]}")
        if number % processes == rank and not parts[-1].exists():
            _write_part(parts[-1], window, embedder, layers)
    if processes > 1:
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()
    if rank == 0:
        with staged(output) as partial:
            write(partial, (embedding for part in parts for embedding in _consume_part(part)))
        shutil.rmtree(folder)


def _fingerprint(embedder: Embedder) -> str:
    checksum = 0
    for weight in embedder.model.state_dict().values():
        checksum = zlib.crc32(weight.cpu().flatten().view(torch.uint8).numpy().data, checksum)
    kinds = sorted({type(module).__name__ for module in embedder.model.modules()})
    rounding = "int8" if embedder.model.bilm.int8 else ""
    return f"{checksum} {kinds}{rounding} {embedder.model.config.to_json_string()}"


def _write_part(path: Path, window: list[list[str]], embedder: Embedder, layers: str) -> None:
    """Batch after batch, so that no result waits in memory; then where each sentence lies."""
    places = {}
    with staged(path) as partial, partial.open("wb") as file:
        for index, result in embedder._embed_window(window, layers):
            places[index] = result.words, result.vectors.shape, file.tell()
            file.write(result.vectors.reshape(-1).data)
        end = file.tell()
        file.write(json.dumps([places[index] for index in range(len(window))]).encode())
        file.write(end.to_bytes(8, "little"))


def _consume_part(path: Path) -> Iterator[Embedding]:
    with path.open("rb") as file:
        file.seek(-8, os.SEEK_END)
        file.seek(int.from_bytes(file.read(), "little"))
        for words, shape, start in json.loads(file.read()[:-8]):
            vectors = np.empty(shape, dtype=np.float32)
            file.seek(start)
            file.readinto(vectors.reshape(-1).data)
            yield Embedding(words, vectors)
    path.unlink()  # so that the disk need not hold everything twice

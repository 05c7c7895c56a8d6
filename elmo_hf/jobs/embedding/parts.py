"""Keep the finished work of `embed_file` on disk, as one part for each window of sentences.

A part is named by its model, options and words, so a rerun finds it and a changed run cannot
mistake it. It holds the vectors, then a JSON index of the sentences, then that index's offset.
"""

import hashlib
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch

from elmo_hf.io.atomic import staged
from elmo_hf.model.modeling_elmo import ElmoModel
from elmo_hf.runtime.batching import windows

from .embedder import Embedder, Embedding
from .vectors import embed_window

PART_FORMAT = 2  # a part of another layout has another name, and is computed again
OFFSET_BYTES = 8


def rank_and_processes() -> tuple[int, int]:
    """Return this process's number under torchrun, and how many processes there are."""
    return int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))


def write_parts(
    folder: Path,
    sentences: Iterable[list[str]],
    embedder: Embedder,
    layers: str,
    pooling: str | None,
) -> list[Path]:
    """Write this process's share of the missing parts, and return all the paths once they exist."""
    rank, processes = rank_and_processes()
    if processes > 1:
        torch.distributed.init_process_group("gloo")
    settings = f"{PART_FORMAT} {_fingerprint(embedder.model)} {(layers, pooling)}"
    paths = []
    for number, window in enumerate(windows(sentences)):
        digest = hashlib.sha256(json.dumps([settings, window]).encode()).hexdigest()
        path = folder / f"{number}-{digest[:24]}"
        if number % processes == rank and not path.exists():
            results = embed_window(embedder.model, embedder.tokenizer, window, layers, pooling)
            _write_part(path, window, results)
        paths.append(path)
    if processes > 1:
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()
    return paths


def read_part(path: Path) -> Iterator[Embedding]:
    with path.open("rb") as file:
        file.seek(-OFFSET_BYTES, os.SEEK_END)
        file.seek(int.from_bytes(file.read(), "little"))
        for words, shape, start in json.loads(file.read()[:-OFFSET_BYTES]):
            vectors = np.empty(shape, dtype=np.float32)
            file.seek(start)
            file.readinto(vectors.reshape(-1).data)
            yield Embedding(words, vectors)


def _write_part(
    path: Path, window: list[list[str]], results: Iterable[tuple[int, np.ndarray]]
) -> None:
    """Write the vectors in the order in which they come, so that none waits in memory."""
    entries = {}
    with staged(path) as partial, partial.open("wb") as file:
        for index, vectors in results:
            entries[index] = window[index], vectors.shape, file.tell()
            file.write(vectors.reshape(-1).data)
        end = file.tell()
        file.write(json.dumps([entries[index] for index in range(len(window))]).encode())
        file.write(end.to_bytes(OFFSET_BYTES, "little"))


def _fingerprint(model: ElmoModel) -> str:
    checksum = 0
    for weight in model.state_dict().values():
        checksum = zlib.crc32(weight.cpu().flatten().view(torch.uint8).numpy().data, checksum)
    kinds = sorted({type(module).__name__ for module in model.modules()})
    rounding = "int8" if model.bilm.int8 else ""
    return f"{checksum} {kinds}{rounding} {model.config.to_json_string()}"

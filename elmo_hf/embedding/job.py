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


def embed_to_file(
    embedder: Embedder, sentences: Iterable[Sentence], output: Path, layers: str
) -> None:
    write, folder = choose_writer(output), output.with_name(f".{output.name}.parts")
    rank, processes = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    if processes > 1:
        torch.distributed.init_process_group("gloo")
    settings, parts = f"{_fingerprint(embedder)} {layers}", []
    for number, window in enumerate(windows(split_words(sentences, embedder.tokenizer))):
        digest = hashlib.sha256(json.dumps([settings, window]).encode()).hexdigest()
        parts.append(folder / f"{number}-{digest[:24]}")
        if number % processes == rank and not parts[-1].exists():
            _write_part(parts[-1], window, embedder.stream(window, layers))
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
    return f"{checksum} {embedder.precision} {embedder.model.config.to_json_string()}"


def _write_part(path: Path, window: list[list[str]], embeddings: Iterable[Embedding]) -> None:
    with staged(path) as partial, partial.open("wb") as file:
        file.write(json.dumps(window).encode() + b"\n")
        for embedding in embeddings:
            file.write(json.dumps(embedding.vectors.shape).encode() + b"\n")
            file.write(embedding.vectors.tobytes())


def _consume_part(path: Path) -> Iterator[Embedding]:
    with path.open("rb") as file:
        for words in json.loads(file.readline()):
            vectors = np.empty(json.loads(file.readline()), dtype=np.float32)
            file.readinto(vectors.reshape(-1).data)
            yield Embedding(words, vectors)
    path.unlink()  # so that the disk need not hold everything twice

"""Embedding a whole file: shared among processes, and resumed after an interruption.

Each window of sentences becomes a file, named by its model and words, so that a rerun finds it and
a changed run cannot mistake it. The first process then joins them in the format that was asked for.
"""

import hashlib
import json
import os
import shutil
import tempfile
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import torch

from elmo_hf.io.atomic import require_replaceable, staged
from elmo_hf.io.documents import read_documents
from elmo_hf.io.sources import Source, paths_of
from elmo_hf.published import resolve
from elmo_hf.runtime.batching import windows
from elmo_hf.runtime.progress import progress_bar
from elmo_hf_settings import LAYERS, MODEL, PRECISION
from elmo_hf_settings.options import given, takes
from elmo_hf_settings.reading import TEXT_OPTIONS, ReadOptions

from .embedder import Embedder, Embedding, load, require_known, shape_of
from .inputs import FORMATS, Inputs
from .writers import choose_writer, safetensors_entries, write_hdf5, write_safetensors

PART_FORMAT = 2  # a part of another layout has another name, and is computed again
AGAIN = "run it again, which keeps the work that is done"


@takes(*TEXT_OPTIONS)
def embed_file(
    source: Source,
    output: str | Path,
    model: str | Path = MODEL,
    *,
    layers: str = LAYERS,
    pooling: str | None = None,
    device: str | None = None,
    precision: str = PRECISION,
    **options: object,
) -> None:
    """Write the vectors of each line of a text, each record of a table, or each protein.

    Args:
        source: A file, a list of `Path`s, a folder, or "-" for standard input; or rows in Python.
        output: Its extension is .hdf5, .safetensors, .npz or .jsonl. It has an array for each
            id, or else for each number from 0. A stopped run goes on when it is rerun.
        model: Named as for `load`. So are `device` and `precision`.
        layers: As for `Embedder.embed`. So is `pooling`.

    >>> _ = open("two.fasta", "w").write(">sp|P1|A\\nMKT\\nAY\\n>P2\\nmvl")
    >>> embed_file("two.fasta", "two.npz", layers="sum")
    >>> import numpy
    >>> {name: array.shape for name, array in numpy.load("two.npz").items()}
    {'P1': (5, 256), 'P2': (3, 256)}
    """
    require_known(layers, pooling)
    output, rank = Path(output), int(os.environ.get("RANK", 0))
    paths, model = paths_of(source) or [], resolve(model)
    require_replaceable(output, reads=[*paths, model])
    if "-" in paths and int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise ValueError("several processes cannot share standard input: give a file")
    reading = ReadOptions(**given(options, TEXT_OPTIONS))
    several_files = len(paths) > 1 or any(Path(path).is_dir() for path in paths)
    write, folder = choose_writer(output), output.with_name(f".{output.name}.parts")
    with ExitStack() as stack:
        partial = stack.enter_context(staged(output, AGAIN)) if rank == 0 else None
        scratch = stack.enter_context(tempfile.TemporaryDirectory(dir=partial and partial.parent))
        inputs = Inputs(Path(scratch, "inputs"), write is not write_hdf5, several_files)
        stack.enter_context(closing(inputs)).add(read_documents(source, reading, FORMATS))
        embedder = load(model, device, precision)
        if write is write_safetensors:  # whether its header will fit is known before the work
            config, words = embedder.model.config, inputs.words(embedder.tokenizer)
            shapes = ((key, shape_of(config, len(x), layers, pooling)) for key, x in words)
            deque(safetensors_entries(shapes), maxlen=0)
        sentences = (words for _, words in inputs.words(embedder.tokenizer))
        with progress_bar(sentences, inputs.count, " lines", shown=rank == 0) as counted:
            parts = _write_parts(folder, counted, embedder, (layers, pooling))
        if partial:
            embeddings = (embedding for part in parts for embedding in _read_part(part))
            write(partial, zip(inputs.keys(), embeddings, strict=True))
    if rank == 0:  # not before the output is in place
        shutil.rmtree(folder)


def _write_parts(
    folder: Path, sentences: Iterable[list[str]], embedder: Embedder, how: tuple[str, str | None]
) -> list[Path]:
    """This process's share. It gives the paths of them all, once they are all there."""
    rank, processes = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    if processes > 1:
        torch.distributed.init_process_group("gloo")
    settings, parts = f"{PART_FORMAT} {_fingerprint(embedder)} {how}", []
    for number, window in enumerate(windows(sentences)):
        digest = hashlib.sha256(json.dumps([settings, window]).encode()).hexdigest()
        parts.append(folder / f"{number}-{digest[:24]}")
        if number % processes == rank and not parts[-1].exists():
            _write_part(parts[-1], len(window), embedder._embed_window(window, *how))
    if processes > 1:
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()
    return parts


def _fingerprint(embedder: Embedder) -> str:
    checksum = 0
    for weight in embedder.model.state_dict().values():
        checksum = zlib.crc32(weight.cpu().flatten().view(torch.uint8).numpy().data, checksum)
    kinds = sorted({type(module).__name__ for module in embedder.model.modules()})
    rounding = "int8" if embedder.model.bilm.int8 else ""
    return f"{checksum} {kinds}{rounding} {embedder.model.config.to_json_string()}"


def _write_part(path: Path, count: int, results: Iterable[tuple[int, Embedding]]) -> None:
    """Batch after batch, so that no result waits in memory; then where each sentence lies."""
    places = {}
    with staged(path) as partial, partial.open("wb") as file:
        for index, result in results:
            places[index] = result.words, result.vectors.shape, file.tell()
            file.write(result.vectors.reshape(-1).data)
        end = file.tell()
        file.write(json.dumps([places[index] for index in range(count)]).encode())
        file.write(end.to_bytes(8, "little"))


def _read_part(path: Path) -> Iterator[Embedding]:
    with path.open("rb") as file:
        file.seek(-8, os.SEEK_END)
        file.seek(int.from_bytes(file.read(), "little"))
        for words, shape, start in json.loads(file.read()[:-8]):
            vectors = np.empty(shape, dtype=np.float32)
            file.seek(start)
            file.readinto(vectors.reshape(-1).data)
            yield Embedding(words, vectors)

"""Embed a whole file. Several processes may share the work, and a stopped run resumes.

Each window of sentences is saved as a part, and the first process then joins the parts.
"""

import shutil
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from elmo_hf.io.atomic import require_replaceable, staged
from elmo_hf.io.documents import read_documents
from elmo_hf.io.sources import Source, are_several, paths_of
from elmo_hf.published import resolve
from elmo_hf.runtime.progress import progress_bar
from elmo_hf_settings import LAYERS, MODEL, PRECISION
from elmo_hf_settings.options import given, takes
from elmo_hf_settings.reading import TEXT_OPTIONS, ReadOptions

from .embedder import load
from .inputs import Inputs
from .layers import require_known, shape_of
from .parts import rank_and_processes, read_part, write_parts
from .writers import choose_writer, require_room_in_header, write_hdf5, write_safetensors

RETRY_ADVICE = "run it again, which keeps the work that is done"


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
        source: A file, a list of `Path`s, a folder, "-" for standard input, or rows in Python.
        output: A .hdf5, .safetensors, .npz or .jsonl file. It gets an array for each id, or else
            for each number from 0. A stopped run goes on when it is rerun.
        model: The model to use. `load` describes this, `device` and `precision`.
        layers: The layers to save. `Embedder.embed` describes this and `pooling`.

    >>> _ = open("two.fasta", "w").write(">sp|P1|A\\nMKT\\nAY\\n>P2\\nmvl")
    >>> embed_file("two.fasta", "two.npz", layers="sum")
    >>> import numpy
    >>> {name: array.shape for name, array in numpy.load("two.npz").items()}
    {'P1': (5, 256), 'P2': (3, 256)}
    """
    require_known(layers, pooling)
    rank, processes = rank_and_processes()
    output, paths, model = Path(output), paths_of(source) or [], resolve(model)
    # A file of arrays cannot be a text, so one in a folder of texts is an earlier result.
    texts = [x for x in paths if output.suffix.lower() == ".jsonl" or not Path(x).is_dir()]
    require_replaceable(output, reads=[*texts, model])
    if "-" in paths and processes > 1:
        raise ValueError("several processes cannot share standard input: give a file")
    reading = ReadOptions(**given(options, TEXT_OPTIONS))
    write = choose_writer(output)
    parts_folder = output.with_name(f".{output.name}.parts")

    with ExitStack() as stack:
        partial = stack.enter_context(staged(output, RETRY_ADVICE)) if rank == 0 else None
        scratch = tempfile.TemporaryDirectory(dir=partial.parent if partial else None)
        database = Path(stack.enter_context(scratch), "inputs")
        inputs = Inputs(
            database, allows_slashes=write is not write_hdf5, several_files=are_several(paths)
        )
        stack.enter_context(closing(inputs))
        inputs.add(read_documents(source, reading))

        embedder = load(model, device, precision)
        if write is write_safetensors:
            require_room_in_header(
                (key, shape_of(embedder.model.config, len(words), layers, pooling))
                for key, words in inputs.words(embedder.tokenizer)
            )
        sentences = (words for _, words in inputs.words(embedder.tokenizer))
        with progress_bar(sentences, inputs.count, " lines", shown=rank == 0) as counted:
            parts = write_parts(parts_folder, counted, embedder, layers, pooling)
        if partial:
            embeddings = (embedding for part in parts for embedding in read_part(part))
            write(partial, zip(inputs.keys(), embeddings, strict=True))
    if rank == 0:  # not before the output is in place
        shutil.rmtree(parts_folder)

"""`score` and `score_file` read a text, and give the perplexity of each sentence and of all."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import tee
from pathlib import Path

from elmo_hf.io.documents import Document, read_documents
from elmo_hf.io.sources import Source
from elmo_hf.jobs.destination import Destination
from elmo_hf.model.modeling_elmo import ElmoForLanguageModeling
from elmo_hf.published import resolve
from elmo_hf.runtime.batching import words_at
from elmo_hf.runtime.loading import load_model
from elmo_hf.runtime.progress import progress_bar
from elmo_hf_settings import MODEL, PRECISION
from elmo_hf_settings.options import given, takes
from elmo_hf_settings.reading import TEXT_OPTIONS, ReadOptions

from .rendering import FORMATS, render_scores
from .scores import Score, Total, score_sentences


@dataclass(frozen=True, eq=False)
class TextScore:
    """`score` returns the scores of a text's sentences, and of the whole text.

    Attributes:
        sentences: A `Score` for each sentence, in order.
        perplexity: The perplexity of the whole text, over both directions.
        bilm_tf_perplexity: The perplexity without a charge for spelling unknown words, which is
            comparable with published figures.
    """

    sentences: list[Score]
    perplexity: float
    bilm_tf_perplexity: float


@takes(*TEXT_OPTIONS)
def score(
    text: Source,
    model: str | Path = MODEL,
    *,
    device: str | None = None,
    precision: str = PRECISION,
    **options: object,
) -> TextScore:
    """Measure how probable a language model finds a text. Each sentence is scored by itself.

    Args:
        text: A file, a folder or a list of `Path`s, with a sentence on each line or in each record;
            a list of sentences, each a string or a list of words; or a `Series`, a `DataFrame`, a
            `Dataset` or a list of dictionaries.
        model: A model with a softmax, named as for `load`, which also explains `device` and
            `precision`.

    >>> usual, odd = score(["She was born in Paris.", "Paris born She in was."]).sentences
    >>> usual.perplexity < odd.perplexity, usual.surprisal.shape
    (True, (6, 2))
    """
    reading = ReadOptions(**given(options, TEXT_OPTIONS))
    total = Total()
    results = _scored(read_documents(text, reading), resolve(model), device, precision)
    sentences = [total.add(result) for _, result in results]
    return TextScore(sentences, total.perplexity, total.bilm_tf_perplexity)


@takes(*TEXT_OPTIONS)
def score_file(
    source: Source,
    output: str | Path | None,
    model: str | Path = MODEL,
    *,
    output_format: str | None = None,
    surprisal: bool = False,
    device: str | None = None,
    precision: str = PRECISION,
    **options: object,
) -> Total:
    """Score a text as `score` does, and write each result as it comes, in bounded memory.

    Args:
        output: A file, or None for standard output.
        output_format: "text", "jsonl", "csv", "tsv", or "words" for a table with a word a row. By
            default the extension of `output` names it.
        surprisal: Whether to add each word's surprisal, in bits.

    Returns:
        The whole text's `perplexity` and `bilm_tf_perplexity`, and its numbers of `words` and of
        `unknown` ones.

    >>> score_file(["She was born in Paris."], "scores.jsonl").words
    6
    """
    destination = Destination(source, output, output_format, FORMATS)
    reading = ReadOptions(**given(options, TEXT_OPTIONS))
    folder = resolve(model)
    shows_bar = destination.file is not None or not sys.stdout.isatty()
    documents = progress_bar(read_documents(source, reading), None, " lines", shows_bar, delay=2)
    total = Total()
    scored = _scored(documents, folder, device, precision)
    results = ((document, total.add(result)) for document, result in scored)
    kind = destination.format or "text"
    destination.write(render_scores(results, kind, surprisal, destination.names_files), folder)
    return total


def _scored(
    documents: Iterable[Document], folder: str | Path, device: str | None, precision: str
) -> Iterator[tuple[Document, Score]]:
    model, tokenizer = load_model(ElmoForLanguageModeling, folder, device, precision)
    to_score, to_return = tee(documents)  # scoring reads some batches ahead of its results
    sentences = (words_at(document.place, document.text, tokenizer) for document in to_score)
    return zip(to_return, score_sentences(model, tokenizer, sentences), strict=True)

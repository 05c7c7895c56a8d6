"""`score` and `score_file` read a text, and give the perplexity of each sentence and of all."""

import sys
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import tee
from pathlib import Path

from elmo_hf.io.documents import Document, Shape, read_documents
from elmo_hf.io.records import peek
from elmo_hf.io.results import Row
from elmo_hf.io.sources import Source
from elmo_hf.jobs.destination import Destination
from elmo_hf.model.modeling_elmo import ElmoForLanguageModeling
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.published import resolve
from elmo_hf.runtime.batching import naming
from elmo_hf.runtime.loading import load_model
from elmo_hf.runtime.progress import progress_bar
from elmo_hf_settings import MODEL, PRECISION
from elmo_hf_settings.options import given, takes, warn_of_no_effect
from elmo_hf_settings.reading import SURPRISAL_OPTIONS, ReadOptions

from .rendering import FORMATS, render_rows, render_scores, text_rows
from .scores import Score, Total, score_sentences
from .word_table import WordTable
from .words import SplitSentence, Splitter

WORD_TABLE_FLAG = ", or with --word-column if each row has one word"
SUSPICIOUS_ROWS = 10  # so many texts of one word each suggest a table of words


@dataclass(frozen=True, eq=False)
class TextScore:
    """`score` returns the scores of a text's sentences, and of the whole text.

    Attributes:
        sentences: A `Score` for each sentence, in order.
        perplexity: The perplexity of the whole text, over both directions.
        bilm_tf_perplexity: The perplexity without a charge for spelling unknown words, which is
            comparable with published figures.
        rows: A dictionary for each row of the input, with its own columns and then the results
            that `score_file` writes.
    """

    sentences: list[Score]
    perplexity: float
    bilm_tf_perplexity: float
    rows: list[Row]


@takes(*SURPRISAL_OPTIONS)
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
            `Dataset` or a list of dictionaries. With `word_column`, each row has one word.
        model: A model with a softmax, named as for `load`, which also explains `device` and
            `precision`.

    >>> usual, odd = score(["She was born in Paris.", "Paris born She in was."]).sentences
    >>> usual.perplexity < odd.perplexity, usual.surprisal.shape
    (True, (6, 2))
    >>> table = [{"item": 1, "word": word} for word in ["It", "rained.", "We", "left."]]
    >>> result = score(table, word_column="word", group_column="item")
    >>> len(result.sentences), list(result.rows[0])
    (2, ['item', 'word', 'forward_surprisal', 'backward_surprisal', 'unknown'])
    """
    reading, total = _read_options(options), Total()
    language_model, tokenizer = load_model(
        ElmoForLanguageModeling, resolve(model), device, precision
    )
    if reading.word_column:
        scores, rows = WordTable(text, reading).score(language_model, tokenizer, shows_bar=False)
    else:
        results = list(_score_texts(text, reading, language_model, tokenizer, shows_bar=False))
        scores, rows = [result for _, result in results], text_rows(results, surprisal=True)
    sentences = [total.add(result) for result in scores]
    return TextScore(sentences, total.perplexity, total.bilm_tf_perplexity, list(rows))


@takes(*SURPRISAL_OPTIONS)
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
    """Score a text as `score` does, and write each row with its own columns and its results.

    Memory does not grow with the text, except that a table with a `word_column` is read whole.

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
    reading, total, folder = _read_options(options), Total(), resolve(model)
    shows_bar = destination.file is not None or not sys.stdout.isatty()
    kind = destination.format or "text"
    language_model, tokenizer = load_model(ElmoForLanguageModeling, folder, device, precision)

    def parts() -> Iterator[str]:  # lazily, so that a wrong output is refused before any work
        if reading.word_column:
            scores, rows = WordTable(source, reading).score(language_model, tokenizer, shows_bar)
            for result in scores:
                total.add(result)
            yield from render_rows(rows, kind, keys_may_vary=True)
        else:
            scored = _score_texts(source, reading, language_model, tokenizer, shows_bar)
            results = ((document, total.add(result)) for document, result in scored)
            yield from render_scores(results, kind, surprisal, destination.names_files)

    destination.write(parts(), folder)
    return total


def _read_options(options: Mapping[str, object]) -> ReadOptions:
    reading = ReadOptions(**given(options, SURPRISAL_OPTIONS))
    if reading.group_columns and not reading.word_column:
        raise ValueError("--group-column is for a table with a word in each row: add --word-column")
    if reading.language and not reading.word_column:
        warn_of_no_effect("language", "without --word-column, since each line is one sentence")
    return reading


def _score_texts(
    source: Source,
    reading: ReadOptions,
    model: ElmoForLanguageModeling,
    tokenizer: ElmoTokenizer,
    shows_bar: bool,
) -> Iterator[tuple[Document, Score]]:
    splitter = Splitter(tokenizer)

    def split(document: Document) -> SplitSentence:
        with naming(document.place):
            return splitter.split(document.text, reading.pretokenized)

    unsplit = replace(reading, pretokenized=False)  # since offsets need the text as it is
    documents = read_documents(source, unsplit, shape=Shape(other_flag=WORD_TABLE_FLAG))
    first, documents = peek(documents, SUSPICIOUS_ROWS)
    rows_of_one_word = sum(_is_one_word_of_a_table(document) for document in first)
    if rows_of_one_word == SUSPICIOUS_ROWS and tokenizer.split == "words":
        advice = "if the rows are the words of running text, give --word-column"
        warnings.warn(f"each row's one word is scored as a sentence: {advice}", stacklevel=2)
    # Scoring reads some batches ahead of its results.
    to_score, to_return = tee(progress_bar(documents, None, " lines", shows_bar, delay=2))
    return zip(to_return, score_sentences(model, tokenizer, map(split, to_score)), strict=True)


def _is_one_word_of_a_table(document: Document) -> bool:
    text = document.text
    return (
        len(document.columns) > 1 and isinstance(text, str) and text.isascii() and " " not in text
    )

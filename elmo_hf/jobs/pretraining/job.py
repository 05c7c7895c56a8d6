"""`pretrain` turns plain text into a saved language model."""

import warnings
from pathlib import Path

from accelerate import PartialState

from elmo_hf.io.records import peek
from elmo_hf.io.sources import Source, name_of
from elmo_hf.training import checkpoints
from elmo_hf.training.checkpoints import RunRecord
from elmo_hf_settings.options import given, takes, warn_of_no_effect
from elmo_hf_settings.pretraining import RECIPE_OPTIONS, RUN_OPTIONS, PretrainingRun
from elmo_hf_settings.reading import FILE_OPTIONS, ReadOptions

from .corpus import as_lines, read_corpus, read_texts
from .record import RECORD
from .run import Run

LEARNT = 0.99  # a run has learnt something if it ends below this share of its first perplexity


@takes(*RECIPE_OPTIONS, *RUN_OPTIONS, *FILE_OPTIONS)
def pretrain(
    corpus: Source,
    output: str | Path,
    *,
    validation: Source | None = None,
    **options: object,
) -> RunRecord:
    """Train a bidirectional language model on plain text, from nothing or from a trained one.

    Args:
        corpus: Text in any of the forms that `score` takes, with a sentence on each line.
            From FASTA, the model learns to read residues.
        output: A new or empty folder for the model and its checkpoints.
        validation: Text to measure on, in any of those forms. By default it is a sample of
            the corpus, which is then not trained on.

    Returns:
        The run's record, as saved in `pretraining.json`. It has the `starting_perplexity` and the
        last `held_out_perplexity`, which charge for unknown words as `score` does. It also has the
        `bilm_tf_perplexity`, the `unknown_share` of the held-out words, the `steps` and `words`
        done, and whether the run `finished`.

    >>> notes = [f"The patient took {n} mg." for n in range(50)]
    >>> record = pretrain(notes, "example-elmo", start_from="bundled", epochs=3)
    >>> record["held_out_perplexity"] < record["starting_perplexity"]
    True
    """
    recipe_options = given(options, RECIPE_OPTIONS)
    run_options = PretrainingRun(**given(options, RUN_OPTIONS))
    if "start_from" in recipe_options and recipe_options.pop("size", None):
        warn_of_no_effect("size", "on a model that goes on from another")
    reading = ReadOptions(**given(options, FILE_OPTIONS))
    first, documents = peek(read_corpus(corpus, reading), 1)
    if any(document.is_protein for document in first):
        recipe_options.setdefault("split", "characters")
    elif not all(isinstance(document.text, str) for document in first):
        recipe_options["pretokenized"] = True  # the sentences came as lists of words
    held_out = None if validation is None else list(as_lines(read_texts(validation, reading)))
    if validation is not None and not held_out:
        raise ValueError(f"{name_of(validation, 'validation')} holds no text")
    output = Path(output)
    with checkpoints.running_in(output):
        earlier = checkpoints.earlier_run(output, RECORD, run_options.resume)
        sentences = (document.text for document in documents)
        run = Run(sentences, held_out, output, earlier, recipe_options, run_options)
        record = run.train_and_save()
    _warn_if_nothing_was_learnt(record, output)
    return record


def _warn_if_nothing_was_learnt(record: RunRecord, output: Path) -> None:
    before, after = record["first_step_perplexity"], record["held_out_perplexity"]
    if before and not after < LEARNT * before and PartialState().is_main_process:
        warnings.warn(
            f"the model in {output} has learnt nothing from its steps: the held-out perplexity "
            f"was {before:.1f} at the first, and {after:.1f} after the last. Try more text or "
            "epochs, or another learning rate",
            stacklevel=4,
        )

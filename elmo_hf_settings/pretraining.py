"""This module declares the options of `pretrain`."""

from dataclasses import dataclass

from . import DEVICE
from .options import FLAG, FRACTION, NAME, POSITIVE, SEED, WHOLE, Rule, one_of, option, options_of


@dataclass(frozen=True)
class Pretraining:
    """These options decide the result of `pretrain`. A resumed run keeps all except `epochs`."""

    size: str = option(
        "tiny", one_of("tiny", "small", "medium", "original"), "make a new model of this size"
    )
    start_from: str | None = option(
        None, NAME, "go on from this trained model, such as 'bundled'", flag="--from"
    )
    vocab_size: int | None = option(
        None,
        Rule(int, "a whole number of at least 4", lambda n: n >= 4, "N"),
        "let the softmax predict at most this many words, those of a trained model included; by "
        "default a new model's size decides, and a trained model gains the corpus's common words",
    )
    learning_rate: float | None = option(
        None,
        POSITIVE,
        "peak at this rate, which then falls to zero; each size has a default, and a trained "
        "model goes on at 1e-3 unless the text's language or its softmax is new",
    )
    dropout: float | None = option(
        None,
        FRACTION,
        "drop this share of the LSTMs' inputs and outputs; the default is 0.1 for more than one "
        "pass, and otherwise 0",
    )
    epochs: float = option(
        1.0, POSITIVE, "make this many passes over the corpus; a fraction is allowed"
    )
    batch_words: int = option(
        2048, WHOLE, "give each process this many words in a step, counted between spaces"
    )
    pretokenized: bool = option(False, FLAG, "split the text at white space alone")
    split: str | None = option(
        None,
        one_of("words", "characters"),
        "take these as the model's words; by default characters for FASTA and for a model that "
        "reads them already, and else words",
    )
    seed: int = option(0, SEED, "draw the first weights and the order of sentences from this seed")


@dataclass(frozen=True)
class PretrainingRun:
    """These options say how `pretrain` runs, and leave its result as it is."""

    resume: bool = option(False, FLAG, "continue from the last checkpoint in the output folder")
    device: str | None = option(None, NAME, DEVICE)
    max_minutes: float | None = option(None, POSITIVE, "save and stop after this many minutes")
    checkpoint_minutes: float = option(10, POSITIVE, "save a checkpoint after this many minutes")


RECIPE_OPTIONS, RUN_OPTIONS = options_of(Pretraining), options_of(PretrainingRun)

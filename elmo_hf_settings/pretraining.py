"""This module declares the options of `pretrain`."""

from dataclasses import dataclass

from . import DEVICE
from .options import FLAG, FRACTION, NAME, POSITIVE, SEED, WHOLE, Rule, one_of, option, options_of


@dataclass(frozen=True)
class Pretraining:
    """These options decide the result of `pretrain`. A resumed run keeps all except `epochs`."""

    size: str = option("tiny", one_of("tiny", "small", "medium", "original"), "of a new model")
    start_from: str | None = option(
        None, NAME, "a model to go on from, such as 'bundled'", flag="--from"
    )
    vocab_size: int | None = option(
        None,
        Rule(int, "a whole number of at least 4", lambda n: n >= 4),
        "words in a new softmax; by default, by size",
    )
    learning_rate: float | None = option(None, POSITIVE, "the peak rate; by default, by size")
    dropout: float | None = option(None, FRACTION, "by default 0.1 for more than one pass, else 0")
    epochs: float = option(1.0, POSITIVE, "passes over the corpus, whole or not")
    batch_words: int = option(2048, WHOLE, "in a step of each process, counted between spaces")
    pretokenized: bool = option(False, FLAG, "split the text at white space alone")
    seed: int = option(0, SEED, "for the first weights and the order of the sentences")


@dataclass(frozen=True)
class PretrainingRun:
    """These options say how `pretrain` runs, and leave its result as it is."""

    resume: bool = option(False, FLAG, "continue from the last checkpoint in the output folder")
    device: str | None = option(None, NAME, DEVICE)
    max_minutes: float | None = option(None, POSITIVE, "save and stop after this long")
    checkpoint_minutes: float = option(10, POSITIVE, "the time between checkpoints")


RECIPE_OPTIONS, RUN_OPTIONS = options_of(Pretraining), options_of(PretrainingRun)

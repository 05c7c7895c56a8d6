"""This module declares the options of `finetune`."""

from dataclasses import dataclass

from . import DEVICE, MODEL
from .options import FLAG, FRACTION, NAME, POSITIVE, SEED, WHOLE, Rule, one_of, option, options_of
from .tasks import DEFAULT_TASK, TASKS

_HEADS = "; ".join(f"{', '.join(task.heads)} for {name}" for name, task in TASKS.items())


@dataclass(frozen=True)
class Finetuning:
    """These options decide the result of `finetune`, so a resumed run keeps them."""

    task: str = option(DEFAULT_TASK, one_of(*TASKS), "what the model learns to do")
    model: str = option(
        MODEL, NAME, "an ELMo to build on, or a model of this task to go on from: folder or name"
    )
    head: str | None = option(
        None, NAME, f"the layers above ELMo, by default the first of: {_HEADS}"
    )
    elmo: str = option(
        "mix",
        one_of("mix", "top", "none"),
        "the layers to use: a learned mix, the top one, or none",
    )
    word_vectors: str | None = option(
        None, NAME, "a GloVe or word2vec text file, from which the word table starts"
    )
    lstm_size: int | None = option(
        None, WHOLE, "units in each direction of a BiLSTM; by default the head's own"
    )
    unfreeze: bool = option(False, FLAG, "train ELMo's own weights too")
    epochs: int | None = option(
        None, WHOLE, "the most that will run; by default the task's own, and more for few examples"
    )
    patience: int = option(
        5, WHOLE, "stop after this many epochs without a better development score"
    )
    batch_size: int | None = option(
        None, WHOLE, "examples in a step; by default the task's own, and fewer for few examples"
    )
    learning_rate: float | None = option(
        None,
        POSITIVE,
        "the first rate, which falls to zero; by default the task's own, and more for a short run",
    )
    bilm_learning_rate: float = option(5e-5, POSITIVE, "the rate of ELMo's weights, if unfrozen")
    dropout: float | None = option(
        None, FRACTION, "the dropout before and after each BiLSTM; by default the head's own"
    )
    language: str | None = option(
        None, NAME, "such as de, for finding sentences; by default that of the training text"
    )
    teacher: str | None = option(
        None, NAME, "a Transformers tagger, from whose labels on --unlabelled text to learn first"
    )
    teacher_epochs: int = option(2, WHOLE, "passes over the text that the teacher has labelled")
    seed: int = option(0, SEED, "the seed for the first weights and the order of the sentences")


@dataclass(frozen=True)
class FinetuningRun:
    """These options say how `finetune` runs, and leave its result as it is."""

    resume: bool = option(False, FLAG, "continue from the last whole epoch in the output folder")
    device: str | None = option(None, NAME, DEVICE)
    cache_mb: float = option(
        2048,
        Rule(float, "a number from 0", lambda x: x >= 0),
        "memory for a frozen ELMo's layers; the rest wait on disk",
    )


RECIPE_OPTIONS, RUN_OPTIONS = options_of(Finetuning), options_of(FinetuningRun)

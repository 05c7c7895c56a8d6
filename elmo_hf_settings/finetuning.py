"""This module declares the options of `finetune`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from . import DEVICE, MODEL
from .options import FLAG, FRACTION, NAME, POSITIVE, SEED, WHOLE, Rule, one_of, option, options_of
from .tasks import DEFAULT_TASK, TASKS

TEACHER_EPOCHS = 2
UNLABELLED = (
    "raw text for the --teacher to label; without a teacher, a trained --model rehearses on it "
    "what it already knows"
)
_HEADS = "; ".join(f"{', '.join(task.heads)} for {name}" for name, task in TASKS.items())


def _pairs(given: str | Mapping[str, str] | Iterable[Sequence[str]]) -> list[list[str]]:
    """List pairs of labels, from "PERSON=PER,GPE=LOC", from a dictionary or from other pairs."""
    if isinstance(given, str):
        given = [pair.split("=") for pair in given.split(",")]
    if isinstance(given, Mapping):
        given = given.items()
    return sorted([str(name).strip() for name in pair] for pair in given)


def _is_a_mapping(pairs: list[list[str]]) -> bool:
    return all(len(pair) == 2 and all(pair) for pair in pairs) and len(dict(pairs)) == len(pairs)


LABEL_PAIRS = Rule(
    _pairs,
    "one or more pairs such as PERSON=PER,GPE=LOC, with each of the teacher's labels once",
    _is_a_mapping,
    placeholder="A=B,...",
    is_repeatable=True,
)


@dataclass(frozen=True)
class Finetuning:
    """These options decide the result of `finetune`, so a resumed run keeps them."""

    task: str = option(DEFAULT_TASK, one_of(*TASKS), "the model learns this task")
    model: str = option(
        MODEL,
        NAME,
        "build on this ELMo, or go on from this model of the same task; give a folder or a name",
    )
    head: str | None = option(
        None, NAME, f"put these layers above ELMo; a task's first is its default: {_HEADS}"
    )
    elmo: str = option(
        "mix",
        one_of("mix", "top", "none"),
        "give the head a learned mix of ELMo's layers, the top layer alone, or none of them",
    )
    word_vectors: str | None = option(
        None, NAME, "start the head's table of words from this GloVe or word2vec text file"
    )
    lstm_size: int | None = option(
        None, WHOLE, "give each direction of a BiLSTM this many units; each head has a default"
    )
    unfreeze: bool = option(False, FLAG, "train ELMo's own weights too")
    epochs: int | None = option(
        None,
        WHOLE,
        "run at most this many epochs; each task has a default, which is raised for few examples",
    )
    patience: int = option(
        5, WHOLE, "stop after this many epochs without a better development score"
    )
    batch_size: int | None = option(
        None,
        WHOLE,
        "take this many examples in a step; each task has a default, which is lowered for few "
        "examples",
    )
    learning_rate: float | None = option(
        None,
        POSITIVE,
        "start at this rate, which then falls to zero; each task has a default, which is raised "
        "for a short run",
    )
    bilm_learning_rate: float = option(
        5e-5, POSITIVE, "train ELMo's own weights at this rate, if they are unfrozen"
    )
    dropout: float | None = option(
        None,
        FRACTION,
        "drop this share of the values before and after each BiLSTM; each head has a default",
    )
    language: str | None = option(
        None,
        NAME,
        "find sentences by the rules of this language, such as de; by default it is detected "
        "from the training text",
    )
    teacher: str | None = option(
        None,
        NAME,
        "learn first from what this Transformers tagger, classifier or sentence encoder gives to "
        "raw text",
    )
    teacher_labels: Sequence[Sequence[str]] | None = option(
        None,
        LABEL_PAIRS,
        "read these labels of the teacher as those of the data, as in HUMAN=PER,MISC=O or a "
        "dictionary; equal names and the usual synonyms are matched without it",
    )
    teacher_epochs: int | None = option(
        None,
        WHOLE,
        f"make this many passes over the text that the teacher has labelled; the default is "
        f"{TEACHER_EPOCHS}, or --epochs if there are no labelled data",
    )
    seed: int = option(0, SEED, "draw the first weights and the order of examples from this seed")


@dataclass(frozen=True)
class FinetuningRun:
    """These options say how `finetune` runs, and leave its result as it is."""

    resume: bool = option(False, FLAG, "continue from the last checkpoint in the output folder")
    device: str | None = option(None, NAME, DEVICE)
    cache_mb: float = option(
        2048,
        Rule(float, "a number from 0", lambda x: x >= 0),
        "keep this many megabytes of a frozen ELMo's layers in memory, and the rest on disk",
    )


RECIPE_OPTIONS, RUN_OPTIONS = options_of(Finetuning), options_of(FinetuningRun)

"""A model class gets its head's options from the config, and from the head that it names."""

import copy
from collections.abc import Sequence

from .bag import default_buckets
from .configuration_elmo import ElmoConfig
from .head_options import HEADS, NO_BRANCHES, NO_HEAD, NO_POOLER, WITH_A_POOLER, HeadOptions, either


def with_head(config: ElmoConfig, tasks: Sequence[str]) -> ElmoConfig:
    """Fill in every option of the head, for a model that serves one of these tasks.

    The config itself is changed, unless it describes another task's head. Then a copy is.
    """
    if config.task not in (None, *tasks):
        config = _without_its_head(config)
    config.task = config.task or tasks[0]
    _choose_head(config, list(HEADS[config.task]))
    if config.head == "ensemble":
        config.ngram_buckets = config.ngram_buckets or default_buckets(len(config.label_names))
    if config.head not in WITH_A_POOLER:
        config.update(NO_POOLER)
    if config.branches and _labels_after_branches(config) != len(config.label_names):
        config.update(NO_BRANCHES)  # it was loaded with other labels, and gets a new output layer
    return config


def _labels_after_branches(config: ElmoConfig) -> int:
    last = config.branches[-1]
    return last["known"] + last["added"]


def _without_its_head(config: ElmoConfig) -> ElmoConfig:
    """Return a copy that keeps only those options of the head that the caller asked for."""
    bare = copy.deepcopy(config)
    bare.task = None
    for name, value in config.inherited.items():
        if getattr(config, name) == value:
            setattr(bare, name, NO_HEAD[name])
    return bare


def _choose_head(config: ElmoConfig, heads: Sequence[str]) -> None:
    unset = [name for name in ("head", *HeadOptions._fields) if getattr(config, name) is None]
    if config.head is None:
        config.head = "crf" if config.use_crf and "crf" in heads else heads[0]
    if config.head not in heads:
        raise ValueError(f"a head for {config.task} is {either(heads)}, not {config.head!r}")
    config.update(config.head_options._asdict())
    config.inherited |= {name: getattr(config, name) for name in unset}
    if not (config.use_elmo or config.word_feature_vocab_size or config.char_feature_filters):
        raise ValueError("without use_elmo, a task needs word or character features")

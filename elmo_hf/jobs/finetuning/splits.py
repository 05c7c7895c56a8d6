"""These functions hold out development data, and make the digest by which a run knows its data."""

import hashlib
import json
import random
from collections import defaultdict
from dataclasses import replace

from elmo_hf.tasks import AnyData, AnyTask

HELD_OUT_SHARE, HELD_OUT_LIMIT = 10, 2000  # one in so many, when there is no development data

# A stopped run must go on with the split that it has trained on. In version 1 each example went
# its own way, and in version 2 only those with the very same input stayed together.
SPLIT_VERSION = 3


def hold_out(task: AnyTask, data: AnyData, split_version: int) -> tuple[AnyData, AnyData]:
    """Split data into those to train on and a sample to score, which share no text."""
    groups: dict[object, list[int]] = defaultdict(list)
    for index, example in enumerate(data.examples):
        text = example.input if split_version == 2 else task.text_of(example)
        groups[index if split_version == 1 else _normalized(text)].append(index)
    members = list(groups.values())
    if len(members) < 2:
        raise ValueError(
            f"{data.name} needs two different examples or more, with different texts, since one "
            "is held out; or give --dev"
        )
    order = random.Random(0).sample(range(len(members)), len(members))
    cut = min(HELD_OUT_LIMIT, max(1, len(members) // HELD_OUT_SHARE))
    held_out = {index for group in order[:cut] for index in members[group]}
    train = [x for index, x in enumerate(data.examples) if index not in held_out]
    dev = [x for index, x in enumerate(data.examples) if index in held_out]
    sample = replace(data, examples=dev, name=f"a sample of {data.name}", is_sample=True)
    return replace(data, examples=train), sample


def digest(*parts: AnyData) -> str:
    columns: list[list[object]] = []
    for part in parts:
        columns += [x.input for x in part.examples], [x.target for x in part.examples]
    return hashlib.sha256(json.dumps(columns).encode()).hexdigest()


def _normalized(texts: object) -> str:
    """Join nested texts into one, whatever their letter case and spacing."""
    if isinstance(texts, list | tuple):
        return "\n".join(map(_normalized, texts))
    return " ".join(str(texts).casefold().split())

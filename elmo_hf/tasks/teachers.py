"""The teachers of all tasks read raw text, load their weights and save their work in these ways."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from transformers import AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from elmo_hf.io.atomic import staged
from elmo_hf.io.documents import Document, Shape, read_documents
from elmo_hf.io.sources import Source
from elmo_hf.runtime.batching import as_string
from elmo_hf.runtime.devices import choose_device
from elmo_hf.runtime.progress import progress_bar
from elmo_hf_settings.reading import ReadOptions

SAVED_TOGETHER = 4000  # texts, which a stopped run need not label again
MAX_POSITIONS = 512  # longer windows cost more memory, and add little context

Input = TypeVar("Input")


def unlabelled_documents(
    texts: Source, reading: ReadOptions, shape: Shape | None = None
) -> list[Document]:
    """Read the raw text, without its blank lines."""
    # The options that name a format or a column are those of the labelled data.
    raw = ReadOptions(encoding=reading.encoding, pretokenized=reading.pretokenized)
    documents = read_documents(texts, raw, shape=shape, name="the unlabelled text")
    with_text = [x for x in documents if any(as_string(text).strip() for text in x.texts)]
    if not with_text:
        raise ValueError("--unlabelled holds no text")
    return with_text


def match_summary(renamed: list[str], left_out: list[str], lacking: list[str]) -> list[str]:
    """Say in sentences which labels of a teacher and its student did not match by their names."""
    lists = {
        "Reading the teacher's": renamed,
        "Left out of the teacher's labels:": left_out,
        "Not learnt from the teacher, which lacks them:": lacking,
    }
    return [f"{start} {', '.join(items)}." for start, items in lists.items() if items]


def load_teacher(
    load: Callable[..., tuple[PreTrainedModel, dict[str, set[str]]]], name: str, device: str | None
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Load a trained model with `load`, which is the `from_pretrained` of an Auto class."""
    model, report = load(name, trust_remote_code=False, output_loading_info=True)
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"the teacher {name} is not trained: it lacks {missing[0]}")
    model.to(choose_device(device))
    return model, AutoTokenizer.from_pretrained(name, trust_remote_code=False)


def positions_of(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> int:
    """Count the pieces that a teacher reads at once, with its special ones."""
    limits = [MAX_POSITIONS, tokenizer.model_max_length]
    if (rows := getattr(model.config, "max_position_embeddings", 0)) > 0:
        # RoBERTa and its kin number their positions from after the id of padding.
        embeddings = getattr(model.base_model, "embeddings", None)
        padding_id = getattr(embeddings, "padding_idx", None)
        limits.append(rows if padding_id is None else rows - padding_id - 1)
    return min(limits)


def fitting_parts(
    texts: tuple[str, ...], fits: Callable[[tuple[str, ...]], bool]
) -> list[tuple[str, ...]]:
    """Halve a text, or the longer one of a pair, until a teacher can read every part whole."""
    longest = max(texts, key=len)
    if len(longest) < 2 or fits(texts):
        return [texts]
    middle, place = len(longest) // 2, texts.index(longest)
    space = longest.rfind(" ", middle // 2 + 1, middle + 1)
    cut = middle if space < 0 else space
    halves = ((*texts[:place], x, *texts[place + 1 :]) for x in (longest[:cut], longest[cut:]))
    return [part for half in halves for part in fitting_parts(half, fits)]


def saved_outputs(
    predict: Callable[[Sequence[Input]], np.ndarray], inputs: Sequence[Input], folder: Path
) -> np.ndarray:
    """Give a teacher's row for each input, and save them as they come, for a resumed run."""

    def rows() -> Iterator[np.ndarray]:
        for start in range(0, len(inputs), SAVED_TOGETHER):
            part = inputs[start : start + SAVED_TOGETHER]
            path = folder / f"outputs-{hashlib.sha256(json.dumps(part).encode()).hexdigest()}.npy"
            if not path.exists():
                outputs = predict(part)
                with staged(path, "go on with --resume") as partial, partial.open("wb") as file:
                    np.save(file, outputs)
            yield from np.load(path)

    return np.array(list(progress_bar(rows(), len(inputs), " texts")))

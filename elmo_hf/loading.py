"""Loading a model for a job, with errors that say what is wrong with it."""

import os
import re
import warnings
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError
from transformers import PreTrainedConfig

from .configuration_elmo import ElmoConfig
from .engines import allow_int8
from .modeling_elmo import ElmoForLanguageModeling, ElmoPreTrainedModel
from .published import cached_folder, download
from .settings import DEVICE, PRECISION, PRECISIONS
from .tokenization_elmo import ElmoTokenizer

BUNDLED_MODEL = str(Path(__file__).parent / "bundled" / "english-tiny")
BUNDLED_TAGGER = str(Path(BUNDLED_MODEL).with_name("english-ner"))
HALVES = {"fp16": torch.float16, "bf16": torch.bfloat16}

Model = TypeVar("Model", bound=ElmoPreTrainedModel)


class NoSoftmaxError(ValueError):
    def __init__(self, name: str | Path) -> None:
        super().__init__(
            f"{name} has no softmax, so it gives vectors but no probabilities; "
            "`elmo-hf pretrain CORPUS --from MODEL` trains one"
        )


def resolve(name: str | Path, bundled: str = BUNDLED_MODEL, fetch: bool = True) -> str | Path:
    """The folder that "bundled", or a published model's name, stands for. A local one wins."""
    if not isinstance(name, str) or "/" in name or Path(name).is_dir():
        return name
    if name == "bundled":
        return bundled
    if (folder := cached_folder(name)) is None:
        return name
    return download(name) if fetch else folder


def is_hub_name(name: str | Path) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/[\w.-]+", str(name))) and not Path(name).exists()


def load_model(
    cls: type[Model], name: str | Path, device: str = DEVICE, precision: str = PRECISION
) -> tuple[Model, ElmoTokenizer]:
    """Load a folder or Hub repository. A weight that it lacks is an error, never random."""
    if precision not in PRECISIONS:
        raise ValueError(f"precision must be one of {', '.join(PRECISIONS)}, not {precision!r}")
    place, name = available_device(device), resolve(name)
    config = load_config(name)
    width = config.max_characters_per_token
    tokenizer = ElmoTokenizer.from_pretrained(name, max_characters_per_token=width)
    if cls is ElmoForLanguageModeling and not (config.vocab_size and tokenizer.vocabulary):
        raise NoSoftmaxError(name)
    dtype = HALVES.get(precision, torch.float32)
    try:
        model, report = cls.from_pretrained(  # the Hub's kernels know none of our layers
            name, config=config, dtype=dtype, use_kernels=False, output_loading_info=True
        )
    except (SafetensorError, RuntimeError) as error:
        raise ValueError(
            f"{name}: the weights are damaged or of another model ({error})"
        ) from error
    missing = sorted(report["missing_keys"])
    if "softmax.weight" in missing:
        raise NoSoftmaxError(name)
    if "classifier.weight" in missing:
        raise ValueError(f"{name} is not a tagger; `elmo-hf finetune --model MODEL` trains one")
    if "score.weight" in missing:
        raise ValueError(
            f"{name} is not a classifier; `elmo-hf finetune --task classification` trains one"
        )
    if missing:
        raise ValueError(f"{name} lacks the weights {', '.join(missing)}")
    model.to(place)
    if precision == "int8" and not allow_int8(model.base_model.bilm):
        warnings.warn("int8 needs an x86 CPU: running in fp32", stacklevel=2)
    return model, tokenizer


def available_device(name: str) -> torch.device:
    """Under torchrun, "cuda" is the process's own."""
    try:
        device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if name == "cuda" else name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"the device {name!r} is not available: {cause:.200}") from error
    return device


def load_config(name: str | Path) -> ElmoConfig:
    path = Path(name := resolve(name))
    if path.exists() and not (path / "config.json").is_file():
        raise ValueError(
            f"{name} is not a saved model, which is a folder with a config.json; "
            "`elmo-hf convert` makes one from an original checkpoint"
        )
    if not path.exists() and not is_hub_name(name):
        raise FileNotFoundError(
            f"{name}: no such model folder, name in `elmo-hf list` or Hub name like user/model"
        )
    values, _ = PreTrainedConfig.get_config_dict(name)
    if values.get("model_type") != ElmoConfig.model_type:
        raise ValueError(f"{name} is not an ELMo: its model_type is {values.get('model_type')!r}")
    return ElmoConfig.from_dict(values)

"""Load a folder or a Hub repository for a job, with errors that say what is wrong with it."""

import re
import warnings
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError
from transformers import PreTrainedConfig

from elmo_hf.engines import allow_int8
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.modeling_elmo import ElmoForLanguageModeling
from elmo_hf.model.pretrained import ElmoPreTrainedModel
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf_settings import PRECISION, PRECISIONS

from .devices import choose_device, explaining_gpu_failures

HALF_DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}
RECORDS = {"finetune": "finetuning.json", "pretrain": "pretraining.json"}  # of a run, by command

Model = TypeVar("Model", bound=ElmoPreTrainedModel)


class NoSoftmaxError(ValueError):
    def __init__(self, name: str | Path) -> None:
        super().__init__(
            f"{name} has no softmax, so it gives vectors but no probabilities; "
            "`elmo-hf pretrain CORPUS --from MODEL` trains one"
        )


def is_hub_name(name: str | Path) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/[\w.-]+", str(name))) and not Path(name).exists()


def load_model(
    cls: type[Model], name: str | Path, device: str | None = "cpu", precision: str = PRECISION
) -> tuple[Model, ElmoTokenizer]:
    """Load a model and its tokenizer. A missing weight is an error, and is never made up."""
    if precision not in PRECISIONS:
        raise ValueError(f"precision must be one of {', '.join(PRECISIONS)}, not {precision!r}")
    if device is None and precision == "int8":  # which is for a CPU alone
        device = "cpu"
    chosen_device = choose_device(device)
    config = load_config(name)
    width = config.max_characters_per_token
    tokenizer = ElmoTokenizer.from_pretrained(name, max_characters_per_token=width)
    if cls is ElmoForLanguageModeling and not (config.vocab_size and tokenizer.vocabulary):
        raise NoSoftmaxError(name)
    dtype = HALF_DTYPES.get(precision, torch.float32)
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
    if missing:
        raise ValueError(f"{name} lacks the weights {', '.join(missing)}")
    with explaining_gpu_failures():
        model.to(chosen_device)
    if precision == "int8" and not allow_int8(model):
        warnings.warn("int8 needs an x86 CPU: running in fp32", stacklevel=2)
    return model, tokenizer


def load_config(name: str | Path) -> ElmoConfig:
    path = Path(name)
    if path.exists() and not (path / "config.json").is_file():
        for command, record in RECORDS.items():
            if (path / record).is_file():
                raise ValueError(
                    f"{name} holds a run of `elmo-hf {command}` that was stopped, or is still "
                    "going: to finish it, give that command again with --resume"
                )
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

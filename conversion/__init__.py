"""Turning an original ELMo checkpoint into a folder that `from_pretrained` loads."""

from pathlib import Path

import torch

from elmo_hf import ElmoConfig, ElmoModel, ElmoTokenizer
from elmo_hf.files.atomic import require_vacant, staged

from . import bilm_tf

__all__ = ["convert"]


def convert(
    source: str | Path | None,
    out: str | Path,
    *,
    options: str | Path | None = None,
    weights: str | Path | None = None,
) -> ElmoConfig:
    """Convert the bilm-tf checkpoint in the folder `source`, and return its configuration.

    `options` and `weights` name the two files when `source` alone does not settle them. `out` must
    be new or empty, and appears only when it is complete. A bad checkpoint raises `ValueError`.
    """
    require_vacant(Path(out))
    config, state_dict = bilm_tf.read(*bilm_tf.locate(source, options, weights))
    with torch.device("meta"):  # random weights would cost time and memory, only to be replaced
        model = ElmoModel(config)
    model.load_state_dict(state_dict, strict=True, assign=True)
    with staged(Path(out)) as folder:
        model.save_pretrained(folder)
        ElmoTokenizer(config.max_characters_per_token).save_pretrained(folder)
    return config

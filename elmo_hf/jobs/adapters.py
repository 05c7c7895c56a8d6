"""This module brings a PEFT adapter of format 1 up to date.

PEFT looks a head's weights up by their present names before the model sees them, so this migration
cannot happen while loading, as the others do.
"""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from elmo_hf.io.atomic import require_vacant, staged
from elmo_hf.model.gain import Weights, gains_of
from elmo_hf.model.migration import rename_weights
from elmo_hf.model.modeling_elmo import ElmoTaskModel

CONFIG = "adapter_config.json"
WEIGHTS, PICKLED_WEIGHTS = "adapter_model.safetensors", "adapter_model.bin"
PREFIX = "base_model.model."
OLD_HEAD_MODULES = {"task_encoder", "crf", "attention"}  # these lay beside the output layer


def migrate_adapter(adapter: str | Path, model: ElmoTaskModel, output: str | Path) -> None:
    """Rewrite a PEFT adapter that was saved before a head became one module.

    Such an adapter fails to load with a `KeyError`. The new one gives the same results on `model`.

    Args:
        adapter: The folder of the old adapter, which is left as it is.
        model: Its base model, without the adapter, loaded with the same options as it will be
            afterwards. A head that was built without options was linear: add `head="linear"`.
        output: A new folder for the adapter.

    >>> model = ElmoForTokenClassification.from_pretrained(BUNDLED_MODEL, head="linear")
    >>> migrate_adapter("old-adapter", model, "new-adapter")  # doctest: +SKIP
    """
    adapter, output = Path(adapter), Path(output)
    require_vacant(output)
    config = json.loads((adapter / CONFIG).read_text("utf-8"))
    old = {name.removeprefix(PREFIX): x for name, x in _read_weights(adapter).items()}
    weights = rename_weights(old, model.format_1_names)
    if weights.keys() == old.keys():
        raise ValueError(f"{adapter} holds no old head for this kind of model: load it as it is")
    if not config.get("alpha_pattern"):  # which would give each layer a scale of its own
        _merge_lora_in_the_head(weights, model, config)
    _require_fit(adapter, weights, model)

    # PEFT now saves the whole head, and as the model holds it. The base gives what was not saved.
    gains = gains_of(model)
    for name, parameter in model.named_parameters():
        if name in weights:
            weights[name] = weights[name].to(parameter.dtype) / gains[parameter]
        elif name.startswith(f"{model.head_name}."):
            weights[name] = parameter.detach()
    saved_modules = {model.head_name, *(config.get("modules_to_save") or [])}
    config["modules_to_save"] = sorted(saved_modules - OLD_HEAD_MODULES)

    with staged(output) as folder:
        shutil.copytree(adapter, folder, ignore=shutil.ignore_patterns("adapter_*"))
        (folder / CONFIG).write_text(json.dumps(config, indent=2), "utf-8")
        named = {PREFIX + name: x.contiguous() for name, x in weights.items()}
        save_file(named, folder / WEIGHTS, {"format": "pt"})


def _read_weights(adapter: Path) -> Weights:
    if (adapter / PICKLED_WEIGHTS).is_file() and not (adapter / WEIGHTS).is_file():
        return torch.load(adapter / PICKLED_WEIGHTS, map_location="cpu", weights_only=True)
    return load_file(adapter / WEIGHTS)


def _merge_lora_in_the_head(
    weights: Weights, model: ElmoTaskModel, config: Mapping[str, float]
) -> None:
    """Add LoRA's product to its layer, since PEFT no longer looks for LoRA inside a head."""
    for name, base in model.head.state_dict(prefix=f"{model.head_name}.").items():
        a, b = (name.removesuffix("weight") + f"lora_{x}.weight" for x in "AB")
        if a in weights:
            rank = len(weights[a])
            scale = config["lora_alpha"] / (rank**0.5 if config.get("use_rslora") else rank)
            product = weights.pop(b).flatten(1) @ weights.pop(a).flatten(1)
            weights[name] = base + scale * product.to(base).view_as(base)


def _require_fit(adapter: Path, weights: Weights, model: ElmoTaskModel) -> None:
    shapes = {name: x.shape for name, x in model.named_parameters()}
    for name, weight in weights.items():
        if name.startswith(f"{model.head_name}.") and shapes.get(name) != weight.shape:
            raise ValueError(
                f"the model has no weight {name} of the shape {list(weight.shape)}, as {adapter} "
                'does: load it with the same labels and head, which by default was head="linear"'
            )

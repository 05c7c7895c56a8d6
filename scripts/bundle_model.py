"""Make the output of `elmo-hf pretrain` the bundled model. Usage: bundle_model.py FOLDER"""

import shutil
import sys
import tempfile
from pathlib import Path

from huggingface_hub import ModelCard
from safetensors.torch import load_file, save_file
from torch import Tensor

from elmo_hf import ElmoForLanguageModeling, ElmoPreTrainedModel, ElmoTokenizer
from elmo_hf.jobs.pretraining.job import RECORD
from elmo_hf.runtime.bundles import BILM_PREFIX, BUNDLED_MODEL, HEAD_WEIGHTS, STORED, WEIGHTS
from elmo_hf.runtime.loading import load_model
from elmo_hf.sharing.cards import public_name
from elmo_hf.training import checkpoints

ROOT = Path(__file__).parents[1]


def bundle(model: ElmoPreTrainedModel, tokenizer: ElmoTokenizer, name: str) -> Path:
    """Save a model in the package in fp16, with its card's terms for later models to inherit."""
    target = STORED / name
    target.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as saved:  # the folder's source files are links, and stay so
        tokenizer.save_pretrained(saved)
        model.config.save_pretrained(saved)  # it says float32, so that is what the weights load as
        for file in Path(saved).glob("*.json"):
            shutil.copyfile(file, target / file.name)
    halved = {key: x.half() for key, x in model.state_dict().items()}
    if target == Path(BUNDLED_MODEL):
        save_file(halved, target / WEIGHTS, metadata={"format": "pt"})
    else:
        save_file(without_the_bilm(halved), target / HEAD_WEIGHTS)
    card = ModelCard.load(ROOT / "model_cards" / f"{name}.md")
    card.text = f"The full card is `model_cards/{name}.md` in elmo-hf.\n"
    card.save(target / "README.md")
    return target


def without_the_bilm(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    shared = load_file(Path(BUNDLED_MODEL, WEIGHTS))
    bilm = [key for key in weights if key.startswith(BILM_PREFIX)]
    if not all(weights[key].equal(shared[key]) for key in bilm):
        raise ValueError("a bundled task model must stand on the bundled biLM, frozen")
    return {key: x for key, x in weights.items() if key not in bilm}


def main() -> None:
    source = Path(sys.argv[1])
    target = bundle(*load_model(ElmoForLanguageModeling, source), "english-tiny")
    record = checkpoints.read_record(source, RECORD)  # lets --from go on where this run stopped
    if parent := record["recipe"]["start_from"]:
        record["recipe"]["start_from"] = public_name(parent)
    checkpoints.write_record(target / RECORD, record)


if __name__ == "__main__":
    main()

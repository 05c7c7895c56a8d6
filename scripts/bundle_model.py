"""Make the output of `elmo-hf pretrain` the bundled model. Usage: bundle_model.py FOLDER"""

import shutil
import sys
import tempfile
from pathlib import Path

from huggingface_hub import ModelCard
from safetensors.torch import save_file

from elmo_hf import ElmoForLanguageModeling, ElmoPreTrainedModel, ElmoTokenizer
from elmo_hf.jobs.pretraining.job import RECORD
from elmo_hf.runtime.loading import load_model
from elmo_hf.sharing.cards import public_name
from elmo_hf.training import checkpoints

ROOT = Path(__file__).parents[1]


def bundle(model: ElmoPreTrainedModel, tokenizer: ElmoTokenizer, name: str) -> Path:
    """Save a model in the package in fp16, with its card's terms for later models to inherit."""
    target = ROOT / "elmo_hf" / "bundled" / name
    with tempfile.TemporaryDirectory() as saved:  # the folder's source files are links, and stay so
        tokenizer.save_pretrained(saved)
        model.config.save_pretrained(saved)  # it says float32, so that is what the weights load as
        for file in Path(saved).glob("*.json"):
            shutil.copyfile(file, target / file.name)
    halved = {key: x.half() for key, x in model.state_dict().items()}
    save_file(halved, target / "model.safetensors", metadata={"format": "pt"})
    card = ModelCard.load(ROOT / "model_cards" / f"{name}.md")
    card.text = f"The full card is `model_cards/{name}.md` in elmo-hf.\n"
    card.save(target / "README.md")
    return target


def main() -> None:
    source = Path(sys.argv[1])
    target = bundle(*load_model(ElmoForLanguageModeling, source), "english-tiny")
    record = checkpoints.read_record(source, RECORD)  # lets --from go on where this run stopped
    if parent := record["recipe"]["start_from"]:
        record["recipe"]["start_from"] = public_name(parent)
    checkpoints.write_record(target / RECORD, record)


if __name__ == "__main__":
    main()

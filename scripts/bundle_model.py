"""Make the output of `elmo-hf pretrain` the bundled model: bundle_model.py FOLDER"""

import json
import sys
from pathlib import Path
from typing import Any

from safetensors.torch import save_file

from elmo_hf import ElmoForLanguageModeling, ElmoTokenizer, checkpoints
from elmo_hf.loading import load_model
from elmo_hf.pretraining.run import RECORD

BUNDLED = Path(__file__).parents[1] / "elmo_hf" / "bundled"


def bundle(model: Any, tokenizer: ElmoTokenizer, name: str, without: str | None = None) -> Path:
    """Save in fp16, leaving out the weights whose names begin with `without`."""
    target = BUNDLED / name
    tokenizer.save_pretrained(target)
    model.config.save_pretrained(target)  # it says float32, so that is what the weights load as
    for copy in target.glob("*.py"):  # saving adds the source, which the package has anyway
        copy.unlink()
    for path in target.glob("*config.json"):
        values = json.loads(path.read_text(encoding="utf-8"))
        del values["auto_map"]
        checkpoints.write_record(path, values)
    weights = model.state_dict().items()
    halved = {key: x.half() for key, x in weights if not (without and key.startswith(without))}
    save_file(halved, target / "model.safetensors", metadata={"format": "pt"})
    return target


def main() -> None:
    source = Path(sys.argv[1])
    target = bundle(*load_model(ElmoForLanguageModeling, source), "english-tiny")
    record = checkpoints.read_record(source, RECORD)  # lets --from go on where this run stopped
    if parent := record["recipe"]["start_from"]:
        record["recipe"]["start_from"] = Path(parent).name  # no path of the trainer's machine
    checkpoints.write_record(target / RECORD, record)


if __name__ == "__main__":
    main()

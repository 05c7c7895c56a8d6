"""Make the output of `elmo-hf pretrain` the bundled model: bundle_model.py FOLDER"""

import json
import sys
from pathlib import Path

from safetensors.torch import save_file

from elmo_hf import ElmoForLanguageModeling, checkpoints
from elmo_hf.loading import load_model
from elmo_hf.pretraining.run import RECORD

TARGET = Path(__file__).parents[1] / "elmo_hf" / "bundled" / "english-tiny"

source = Path(sys.argv[1])
model, tokenizer = load_model(ElmoForLanguageModeling, source)
tokenizer.save_pretrained(TARGET)
model.config.save_pretrained(TARGET)  # it says float32, so that is what the weights load as
for copy in TARGET.glob("*.py"):  # saving adds the source, which the package has anyway
    copy.unlink()
for path in TARGET.glob("*config.json"):
    values = json.loads(path.read_text(encoding="utf-8"))
    del values["auto_map"]
    checkpoints.write_record(path, values)
halved = {name: tensor.half() for name, tensor in model.state_dict().items()}
save_file(halved, TARGET / "model.safetensors", metadata={"format": "pt"})

record = checkpoints.read_record(source, RECORD)  # lets --from go on where this run stopped
if parent := record["recipe"]["start_from"]:
    record["recipe"]["start_from"] = Path(parent).name  # no path of the trainer's machine
checkpoints.write_record(TARGET / RECORD, record)

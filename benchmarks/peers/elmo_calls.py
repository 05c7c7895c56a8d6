"""Call AllenNLP's interface in whichever module is named: elmo_calls.py MODULE FOLDER OUT"""

import importlib
import json
import sys
from pathlib import Path

import numpy as np

module, folder = importlib.import_module(sys.argv[1]), Path(sys.argv[2])
files = str(folder / "options.json"), str(folder / "weights.hdf5")
sentences = json.loads((folder / "sentences.json").read_text())
VARIANTS = {
    "plain": {},
    "norm": {"do_layer_norm": True, "scalar_mix_parameters": [0.5, -1.0, 0.2]},
    "boundaries": {"keep_sentence_boundaries": True},
}

results = {"ids": module.batch_to_ids(sentences).numpy()}
for name, options in VARIANTS.items():
    elmo = module.Elmo(*files, 2, dropout=0, **options)
    # The batch shrinks and grows, so that rows keep, lose and gain their state.
    for call, batch in enumerate([sentences[:3], sentences[3:4], sentences, sentences[::-1]]):
        if call == 3:
            elmo._elmo_lstm._elmo_lstm.reset_states()
        output = elmo(module.batch_to_ids(batch))
        results[f"{name} {call}"] = output["elmo_representations"][1].detach().numpy()
        results[f"{name} {call} mask"] = output["mask"].long().numpy()
np.savez(sys.argv[3], **results)

"""Call `ElmoEmbedder`, and save its results: embedder_calls.py SOURCE FOLDER OUT

SOURCE is elmo_hf.compat; or the wheel of AllenNLP 0.9, the last with that class, which then runs on
the ELMo of the installed AllenNLP.
"""

import json
import sys
import types
import zipfile
from pathlib import Path

import h5py
import numpy as np

source, folder, out = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
if source.endswith(".whl"):
    import allennlp.common.util

    allennlp.common.util.prepare_global_logging = None  # for its command, which is not run
    module = types.ModuleType("elmo")
    exec(zipfile.ZipFile(source).read("allennlp/commands/elmo.py"), vars(module))
else:
    import elmo_hf.compat as module

sentences = json.loads((folder / "sentences.json").read_text())
embedder = module.ElmoEmbedder(str(folder / "options.json"), str(folder / "weights.hdf5"))
worded = [words for words in sentences if words]  # for no words, theirs is always 1,024 wide
arrays = [embedder.embed_sentence(worded[0]), *embedder.embed_batch(worded)]
arrays += embedder.embed_sentences(worded, batch_size=2)
arrays += [x.detach().long().numpy() for x in embedder.batch_to_embeddings(sentences)[1:]]
(folder / "text").write_text("".join(" ".join(words) + "\n" for words in worded), encoding="utf-8")
for output_format in ("all", "top", "average"):
    embedder.embed_file((folder / "text").open(encoding="utf-8"), f"{out}.hdf5", output_format, 4)
    with h5py.File(f"{out}.hdf5") as file:
        index = json.loads(file["sentence_to_index"][0])
        arrays += [file[index[line]][()] for line in sorted(index)]
np.savez(out, *arrays)

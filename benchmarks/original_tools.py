"""Export the bundled model, and compare what real bilm-tf and AllenNLP make of it with ours."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from environments import HERE, add_interpreters, run_peer

import elmo_hf
from elmo_hf.conversion import convert
from elmo_hf.conversion.export_bilm_tf import export_bilm_tf

SENTENCES = [
    ["Let", "'s", "play", "baseball"],
    ["Zoë", "paid", "€", "5", "for", "寿司", "in", "São Paulo", "é" * 40],
    ["Hi"],
    ["I", "saw", "a", "play", "yesterday", "."],
    ["The", "children", "play", "football"],
]

parser = argparse.ArgumentParser(description=__doc__)
add_interpreters(parser)
arguments = parser.parse_args()

with tempfile.TemporaryDirectory() as temporary:
    folder = Path(temporary, "exported")
    export_bilm_tf("bundled", folder)
    (folder / "sentences.json").write_text(json.dumps(SENTENCES))
    run_peer("bilm-tf", arguments, "bilm_tf_layers.py", folder)
    convert(folder / "module", folder / "converted")
    for name, model in [("the export", "bundled"), ("its Hub layout", folder / "converted")]:
        pairs = zip(
            elmo_hf.load(model).embed(SENTENCES), np.load(folder / "layers.npy"), strict=True
        )
        difference = max(np.abs(x.vectors - y[:, : len(x.words)]).max() for x, y in pairs)
        print(f"bilm-tf, {name}: {difference:.1e}")

    (folder / "sentences.json").write_text(json.dumps([*SENTENCES, [], ["<S>", "a", "</S>"]]))
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "allennlp==0.9.0"]
    subprocess.run([*download, "--dest", folder], check=True)
    for script, source in [
        ("elmo_calls.py", "allennlp.modules.elmo"),
        ("embedder_calls.py", next(folder.glob("allennlp-*.whl"))),
    ]:
        run_peer("allennlp", arguments, script, source, folder, folder / "a")
        calls = [HERE / "peers" / script, "elmo_hf.compat", folder, folder / "b"]
        subprocess.run([sys.executable, *calls], check=True)
        with np.load(folder / "a.npz") as theirs, np.load(folder / "b.npz") as ours:
            assert [x.shape for x in theirs.values()] == [x.shape for x in ours.values()]
            difference = max(np.abs(theirs[name] - ours[name]).max() for name in theirs)
        print(f"AllenNLP beside elmo_hf.compat, {script}: {difference:.1e}")

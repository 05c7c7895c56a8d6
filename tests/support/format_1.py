"""Folders as format 1 had them, made from models of today."""

import json

from safetensors.torch import load_file, save_file

from elmo_hf.model.migration import FORMAT_KEY

NEW_OPTIONS = [
    "language",
    "task",
    "head",
    "head_gain",
    "mix_gain",
    "task_highway_layers",
    "null_answer",
    "passage_carries_state",
    "max_span_words",
    "singletons",
]
OLD_DEFAULTS = {
    "task_lstm_layers": 0,
    "task_lstm_size": 200,
    "classifier_dropout": 0.1,
    "use_crf": False,
    "pooling": "mean",
}


def old_name(name):
    head, part, *rest = name.replace(".layer.", ".").split(".")
    if head not in ("classifier", "score"):
        return name
    beginnings = {
        "features": "task_encoder",
        "lstms": "task_encoder.lstms",
        "output": head,
        "crf": "crf",
        "attention": "attention",
    }
    return ".".join([beginnings[part], *(rest[1:] if part == "lstms" else rest)])


def make_old(folder):
    """Rewrite a folder that was saved at a gain of 1."""
    config = json.loads((folder / "config.json").read_text())
    assert (config["head_gain"] or 1) == config["mix_gain"] == 1
    config = {name: x for name, x in config.items() if name not in NEW_OPTIONS}
    config |= {name: x for name, x in OLD_DEFAULTS.items() if config[name] is None}
    (folder / "config.json").write_text(json.dumps({**config, "format_version": 1}))
    weights = load_file(folder / "model.safetensors")
    weights.pop(FORMAT_KEY, None)
    save_file({old_name(x): y for x, y in weights.items()}, folder / "old", {"format": "pt"})
    (folder / "old").replace(folder / "model.safetensors")
    return folder

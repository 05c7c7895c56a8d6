"""Read a folder of ELMoForManyLangs.

Those models spell a word in code points in place of bytes, and may also look it up in a table.
"""

import re
from pathlib import Path
from typing import cast

from torch import Tensor

from elmo_hf.model import characters

from .checkpoint import Checkpoint, CheckpointFolder, Tensors, base_name
from .options import Options, make_config
from .pickles import open_pickle
from .tables import read_table
from .tf_layout import CHARACTERS, WORDS
from .torch_layout import NO_OPTIONS_NOTE, ModuleNames, read_lstms, read_word_encoder, sizes

NAMES = ModuleNames("convolutions.{}", "highways._layers.{}", "projection", lstms="")
CHARACTER_TABLE, WORD_TABLE = "char_emb_layer.embedding.weight", "word_emb_layer.embedding.weight"
MARKS = {
    "<bos>": characters.BEGIN_SENTENCE,
    "<eos>": characters.END_SENTENCE,
    "<eow>": characters.BEGIN_WORD,  # that tool swaps the two, and its weights were trained so
    "<bow>": characters.END_WORD,
    "<pad>": characters.FILL,
    "<oov>": characters.UNKNOWN_CHARACTER,
}


def recognise(source: CheckpointFolder) -> bool:
    return not source.weights and bool(source.matching("token_embedder.pkl"))


def read(source: CheckpointFolder) -> Checkpoint:
    folder = source.path
    options = source.options or _architecture_file(source)
    stated = _read_options(options) if options else {}
    encoder, lstms = open_pickle(folder / "token_embedder.pkl"), open_pickle(folder / "encoder.pkl")
    if "encoder.weight_ih_l0" in lstms or "char_lstm.weight_ih_l0" in encoder:
        raise ValueError(f'{folder} has the plain "lstm" encoder or embedder, and is not an ELMo')

    values = sizes(NAMES, encoder, lstms) | stated
    if options:
        encoder.described_by(options)
        lstms.described_by(options)
    weights = {}
    tokenizer: dict[str, object] = {"alphabet": []}
    if values["filters"]:
        dictionary = _dictionary(folder / "char.dic", list(MARKS), encoder, CHARACTER_TABLE)
        size = cast(int, values["char_embedding_size"])
        table = encoder.take(CHARACTER_TABLE, (len(dictionary), size))
        tokenizer["alphabet"], weights[CHARACTERS] = _alphabet(dictionary, table)
        values["num_characters"] = len(weights[CHARACTERS])
    has_word_table = values["word_embedding_size"] if options else WORD_TABLE in encoder
    if has_word_table:
        words = _dictionary(folder / "word.dic", ["<oov>"], encoder, WORD_TABLE)
        size = cast(int, values.setdefault("word_embedding_size", encoder.shape(WORD_TABLE, 2)[1]))
        weights[WORDS] = encoder.take(WORD_TABLE, (len(words), size))
        begin, end = (words.index(x if x in words else "<oov>") for x in ("<bos>", "<eos>"))
        values.update(vocab_size=len(words), begin_sentence_id=begin, end_sentence_id=end)
        tokenizer.update(vocabulary=words, unknown_word="<oov>", gives_vocab_ids=True)

    config = make_config(options or folder, **values)
    weights |= read_word_encoder(config, NAMES, encoder) | read_lstms(config, NAMES, lstms)
    encoder.require_all_taken()
    lstms.require_all_taken()
    notes = [] if options else [NO_OPTIONS_NOTE]
    return Checkpoint("ELMoForManyLangs", config, weights, tokenizer_options=tokenizer, notes=notes)


def _architecture_file(source: CheckpointFolder) -> Path | None:
    """Find the file that config.json names. Its path is the author's, so only its name counts."""
    if not source.matching("config.json"):
        return None
    name = base_name(Options.read(source.path / "config.json").get("config_path", str, ""))
    nearby = source.matching("*.json") + source.matching("*/*.json")
    return next((file for file in nearby if file.name == name), None)


def _read_options(path: Path) -> dict[str, object]:
    options = Options.read(path)
    encoder, embedder = options.section("encoder"), options.section("token_embedder")
    if encoder.get("name", str).lower() != "elmo":
        raise encoder.error("name", f'is "{encoder.values["name"]}": this model is not an ELMo')
    embedder.require("name", "cnn", "CNN")
    values = {
        "num_hidden_layers": encoder.get("n_layers", int),
        "cell_size": encoder.get("dim", int),
        "projection_size": encoder.get("projection_dim", int),
        "cell_clip": encoder.get("cell_clip", int | float, None) or None,
        "projection_clip": encoder.get("proj_clip", int | float, None) or None,
        "max_characters_per_token": embedder.get("max_characters_per_token", int),
        "word_embedding_size": embedder.get("word_dim", int),
        "filters": [],
    }
    if size := embedder.get("char_dim", int):
        values.update(
            char_embedding_size=size,
            filters=embedder.get("filters", list),
            activation=embedder.get("activation", str),
            num_highway_layers=embedder.get("n_highway", int),
        )
    encoder.finish()
    embedder.finish("" if size else "filters activation n_highway")
    options.finish("classifier dropout")
    return values


def _dictionary(path: Path, required: list[str], weights: Tensors, table: str) -> list[str]:
    """Read a .dic file's entries in the order of their ids, one for each row of the table."""
    entries: dict[int, str] = {}
    for number, line in enumerate(read_table(path), start=1):
        if not line.strip():
            continue
        entry, _, id_ = line.rstrip().rpartition("\t")
        if not re.fullmatch(r"[0-9]{1,9}", id_) or int(id_) in entries:
            raise ValueError(f"{path}, line {number}: not an entry, a tab and a new id")
        entries[int(id_)] = entry.lstrip() or "\u3000"  # as that tool reads any kind of space
    rows, _ = weights.shape(table, 2)
    if len(entries) != rows:
        raise ValueError(
            f"{path} has {len(entries):,} entries, but the model was trained with {rows:,}: "
            "it is cut short, or is another model's"
        )
    missing_ids = set(range(rows)) - entries.keys()
    missing_entries = set(required) - set(entries.values())
    if missing := [*missing_ids, *missing_entries]:
        raise ValueError(f"{path} has no entry for {missing[0]}")
    return [entries[id_] for id_ in range(len(entries))]


def _alphabet(dictionary: list[str], table: Tensor) -> tuple[list[str], Tensor]:
    """Return the characters without the marks, and the table with its rows in our order."""
    kept = [row for row, entry in enumerate(dictionary) if entry not in MARKS]
    ours = table.new_zeros(characters.UNKNOWN_CHARACTER + 1 + len(kept), table.shape[1])
    ours[list(MARKS.values())] = table[[dictionary.index(mark) for mark in MARKS]]
    ours[characters.UNKNOWN_CHARACTER + 1 :] = table[kept]
    return [dictionary[row] for row in kept], ours

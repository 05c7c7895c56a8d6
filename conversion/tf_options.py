"""Read bilm-tf's options.json, which AllenNLP uses too."""

from pathlib import Path

from .options import Options

TRAINING_OPTIONS = """all_clip_norm_val batch_size dropout learning_rate n_epochs n_train_tokens
    n_negative_samples_batch n_tokens_vocab sample_softmax unroll_steps"""


def read_options(path: Path) -> dict[str, object]:
    """Return the options of a file as arguments of `ElmoConfig`."""
    options = Options.read(path)
    lstm = options.section("lstm")
    options.require("bidirectional", True, default=True)
    values = {
        "num_hidden_layers": lstm.get("n_layers", int, 1),
        "cell_size": lstm.get("dim", int),
        "projection_size": lstm.get("projection_dim", int),
        "cell_clip": lstm.get("cell_clip", int | float, None),
        "projection_clip": lstm.get("proj_clip", int | float, None),
        "skip_connections": bool(lstm.get("use_skip_connections", int)),
        "tie_word_embeddings": bool(options.get("share_embedding_softmax", int, False)),
    }
    if (cnn := options.section("char_cnn", {})).values:
        # Training says 261 and inference 262, for the same table with or without its padding row.
        cnn.require("n_characters", 261, 262, default=262)
        embedding = cnn.section("embedding")
        values.update(
            max_characters_per_token=cnn.get("max_characters_per_token", int),
            char_embedding_size=embedding.get("dim", int),
            filters=cnn.get("filters", list),
            activation=cnn.get("activation", str),
            num_highway_layers=cnn.get("n_highway", int, 0),
        )
        embedding.finish()
    else:
        values.update(filters=[], num_highway_layers=0)
        values.update(word_embedding_size=values["projection_size"])
    cnn.finish()
    lstm.finish()
    options.finish(TRAINING_OPTIONS)
    return values

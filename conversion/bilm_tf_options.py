"""bilm-tf's options.json as an `ElmoConfig`."""

import json
from pathlib import Path
from typing import Any

from huggingface_hub.errors import StrictDataclassError

from elmo_hf import ElmoConfig

MAX_OPTIONS_BYTES = 1_000_000
MAX_DEPTH = 100  # of LSTMs, highways or kinds of filter
MAX_WORD_WIDTH = 1000  # the one size that no tensor bears out

_REQUIRED = object()


def read_options(path: Path) -> ElmoConfig:
    if path.stat().st_size > MAX_OPTIONS_BYTES:
        raise ValueError(f"{path} is too large for an options file: is it the weights?")
    content = path.read_bytes()
    if content.lstrip().startswith(b"<"):
        raise ValueError(f"{path} is an HTML or XML page, not options: the download failed")
    try:
        options = json.loads(content)  # from bytes, so a byte order mark is understood
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON, or is cut short: {error}") from error
    try:
        return _to_config(options)
    except (ValueError, TypeError, StrictDataclassError) as error:
        raise ValueError(f"{path}: {error}") from error


def _to_config(options: Any) -> ElmoConfig:
    def option(name: str, kinds: Any, default: Any = _REQUIRED) -> Any:
        value = options
        for key in name.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if value is None and default is _REQUIRED:
            raise ValueError(f"{name} is missing, so these are not the options of a bilm-tf ELMo")
        if value is not None and not isinstance(value, kinds):
            raise ValueError(f"{name} cannot be {value!r}")
        return default if value is None else value

    lstm = option("lstm", dict)
    if options.get("char_cnn") is None:
        raise ValueError("char_cnn is missing: models that read word ids are not supported")
    if not option("bidirectional", int, True):
        raise ValueError("bidirectional is false: an ELMo has both directions")
    # Training says 261 and inference 262, for the same table with or without its padding row.
    if (characters := option("char_cnn.n_characters", int, 262)) not in (261, 262):
        raise ValueError(
            f"char_cnn.n_characters is {characters}; ELMo reads bytes, with 261 or 262"
        )
    if "use_skip_connections" not in lstm:
        raise ValueError("lstm.use_skip_connections is missing, and the weights cannot tell")

    config = ElmoConfig(
        max_characters_per_token=option("char_cnn.max_characters_per_token", int),
        char_embedding_size=option("char_cnn.embedding.dim", int),
        filters=option("char_cnn.filters", list),
        activation=option("char_cnn.activation", str),
        num_highway_layers=option("char_cnn.n_highway", int, 0),
        num_hidden_layers=option("lstm.n_layers", int, 1),
        cell_size=option("lstm.dim", int),
        projection_size=option("lstm.projection_dim", int),
        cell_clip=option("lstm.cell_clip", int | float, None),
        projection_clip=option("lstm.proj_clip", int | float, None),
        skip_connections=bool(option("lstm.use_skip_connections", int, False)),
    )
    if max(config.num_hidden_layers, config.num_highway_layers, len(config.filters)) > MAX_DEPTH:
        raise ValueError(f"more than {MAX_DEPTH} LSTM layers, highways or kinds of filter")
    if config.max_characters_per_token > MAX_WORD_WIDTH:
        raise ValueError(f"char_cnn.max_characters_per_token is above {MAX_WORD_WIDTH}")
    return config

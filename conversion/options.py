"""Read a checkpoint's JSON options, and refuse any that the converter would miss."""

import json
from pathlib import Path
from typing import Any

from huggingface_hub.errors import StrictDataclassError

from elmo_hf.model.configuration_elmo import ElmoConfig

from .bad_downloads import DamageError, require_no_pointer

MAX_OPTIONS_BYTES = 1_000_000
MAX_DEPTH = 100  # of LSTMs, highways or kinds of filter
MAX_WIDTH = 100_000  # of any layer
MAX_WORD_WIDTH = 1000  # the one size that no tensor bears out

_REQUIRED = object()


class Options:
    """Read a JSON object, and track which keys were read. Errors name the file and the key."""

    def __init__(self, path: Path, values: dict[str, Any], prefix: str = "") -> None:
        self.path, self.values, self.prefix = path, values, prefix
        self.unread = {name for name, value in values.items() if value is not None}

    @classmethod
    def read(cls, path: Path) -> "Options":
        if path.stat().st_size > MAX_OPTIONS_BYTES:
            raise ValueError(f"{path} is too large for an options file: is it the weights?")
        content = path.read_bytes()
        require_no_pointer(path, content)
        if content.lstrip().startswith(b"<"):
            raise DamageError(f"{path} is an HTML or XML page, not options: the download failed")
        try:
            values = json.loads(content)  # from bytes, so a byte order mark is understood
        except (ValueError, RecursionError) as error:
            raise DamageError(f"{path} is not valid JSON, or is cut short: {error}") from error
        return cls(path, values if isinstance(values, dict) else {})

    def error(self, name: str, problem: str) -> ValueError:
        return ValueError(f"{self.path}: {self.prefix}{name} {problem}")

    def get(self, name: str, kinds: Any, default: Any = _REQUIRED) -> Any:
        self.unread.discard(name)
        value = self.values.get(name)
        if value is None:
            if default is _REQUIRED:
                raise self.error(name, "is missing, so these are not the options of an ELMo")
            return default
        if not isinstance(value, kinds):
            raise self.error(name, f"cannot be {value!r}")
        return value

    def section(self, name: str, default: Any = _REQUIRED) -> "Options":
        return Options(self.path, self.get(name, dict, default), f"{self.prefix}{name}.")

    def require(self, name: str, *implemented: Any, default: Any = _REQUIRED) -> Any:
        """Return an option's value, which must be one of those that are implemented."""
        value = self.get(name, object, default)
        if value not in implemented:
            choices = " or ".join(map(json.dumps, implemented))
            raise self.error(name, f"is {json.dumps(value)}, and only {choices} is implemented")
        return value

    def finish(self, harmless: str = "") -> None:
        """Refuse any option that was not read. `harmless` names those that only training uses."""
        if unknown := self.unread - set(harmless.split()):
            name = min(unknown)
            is_a_layer = isinstance(self.values[name], dict)
            advice = "" if is_a_layer else "; remove it if only training used it"
            raise self.error(name, f"is not implemented{advice}")


def make_config(path: Path, **values: Any) -> ElmoConfig:
    """Make a config from the values that a file gave, and refuse sizes that are past the limits."""
    try:
        config = ElmoConfig(**values)
    except (ValueError, TypeError, StrictDataclassError) as error:
        raise ValueError(f"{path}: {error}") from error
    depths = [config.num_hidden_layers, config.num_highway_layers, len(config.filters)]
    widths = [config.cell_size, config.projection_size, config.char_embedding_size]
    widths += [config.word_embedding_size, sum(count for _, count in config.filters)]
    for sizes, limit, what in [
        (depths, MAX_DEPTH, "the number of LSTM layers, highways or kinds of filter"),
        (widths, MAX_WIDTH, "the width of a layer"),
        ([config.max_characters_per_token], MAX_WORD_WIDTH, "max_characters_per_token"),
    ]:
        if min(sizes) < 0 or max(sizes) > limit:
            raise ValueError(f"{path}: {what} is negative or above {limit}")
    return config

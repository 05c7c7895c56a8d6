"""The architecture and its options."""

from collections.abc import Sequence
from dataclasses import field
from typing import Any

from huggingface_hub.dataclasses import strict
from transformers import PreTrainedConfig

FORMAT_VERSION = 1


@strict
class ElmoConfig(PreTrainedConfig):
    """An ELMo. The defaults are the "original" release; docs/model.md describes each option."""

    model_type = "elmo"
    keys_to_ignore_at_inference = ["hidden_states"]

    format_version: int = FORMAT_VERSION

    # Word encoder
    max_characters_per_token: int = 50
    char_embedding_size: int = 16
    filters: Sequence[Sequence[int]] = field(  # [width, count]
        default_factory=lambda: [[1, 32], [2, 32], [3, 64], [4, 128], [5, 256], [6, 512], [7, 1024]]
    )
    activation: str = "relu"
    num_highway_layers: int = 2

    # The LSTMs of each direction
    num_hidden_layers: int = 2
    cell_size: int = 4096
    projection_size: int = 512
    cell_clip: float | int | None = 3.0
    projection_clip: float | int | None = 3.0
    skip_connections: bool = True

    # Scalar mix
    mix_layer_norm: bool = False
    mix_dropout: float | int = 0.0
    mix_l2: float | int = 0.0

    # Task models
    freeze_bilm: bool = True
    classifier_dropout: float | int = 0.1

    # Language model
    vocab_size: int | None = None
    begin_sentence_id: int = 0
    end_sentence_id: int = 1
    num_sampled: int = 8192
    lm_dropout: float | int = 0.1

    pad_token_id: int | None = 1

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(
                f"this model was saved in format {self.format_version}, and this elmo-hf reads "
                f"formats up to {FORMAT_VERSION}: upgrade elmo-hf"
            )
        for name in ("char_embedding_size", "num_hidden_layers", "projection_size", "num_sampled"):
            if getattr(self, name) < 1:
                raise ValueError(f"{name} must be at least 1, not {getattr(self, name)}")
        for name in ("cell_clip", "projection_clip"):
            if (limit := getattr(self, name)) is not None and not limit > 0:
                raise ValueError(f"{name} must be positive, or None for no clip, not {limit}")
        if self.activation not in ("relu", "tanh"):
            raise ValueError(f"activation must be 'relu' or 'tanh', not {self.activation!r}")
        if self.cell_size < self.projection_size:
            raise ValueError(
                f"cell_size ({self.cell_size}) is below projection_size ({self.projection_size}), "
                "so the layers would differ in width"
            )
        if not self.filters or any(len(pair) != 2 or min(pair) < 1 for pair in self.filters):
            raise ValueError(f"filters must be positive [width, count] pairs, not {self.filters}")
        if self.max_characters_per_token < max(3, *(width for width, _ in self.filters)):
            raise ValueError(
                f"max_characters_per_token ({self.max_characters_per_token}) must be at least 3, "
                "and no less than the widest filter"
            )
        self.filters = [list(pair) for pair in self.filters]
        super().__post_init__(**kwargs)

    @property
    def hidden_size(self) -> int:
        """Width of every layer and of the mix: the two directions side by side."""
        return 2 * self.projection_size

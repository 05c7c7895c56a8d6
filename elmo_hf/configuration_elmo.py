"""The architecture and its options."""

from collections.abc import Sequence
from dataclasses import field
from typing import Any

from huggingface_hub.dataclasses import strict
from transformers import PreTrainedConfig

from .characters import NUM_CHARACTERS

FORMAT_VERSION = 1
# Saving lists only the class that is saved. With them all, any folder serves any Auto class.
AUTO_MAP = {
    "AutoConfig": "configuration_elmo.ElmoConfig",
    "AutoModel": "modeling_elmo.ElmoModel",
    "AutoModelForPreTraining": "modeling_elmo.ElmoForLanguageModeling",
    "AutoModelForSequenceClassification": "modeling_elmo.ElmoForSequenceClassification",
    "AutoModelForTokenClassification": "modeling_elmo.ElmoForTokenClassification",
}


@strict
class ElmoConfig(PreTrainedConfig):
    """An ELMo. The defaults are the "original" release; docs/model.md describes each option."""

    model_type = "elmo"
    keys_to_ignore_at_inference = ["hidden_states", "emissions"]

    format_version: int = FORMAT_VERSION

    # Word encoder
    max_characters_per_token: int = 50
    num_characters: int = NUM_CHARACTERS
    char_embedding_size: int = 16
    filters: Sequence[Sequence[int]] = field(  # [width, count]
        default_factory=lambda: [[1, 32], [2, 32], [3, 64], [4, 128], [5, 256], [6, 512], [7, 1024]]
    )
    activation: str = "relu"
    num_highway_layers: int = 2
    word_embedding_size: int = 0

    # The LSTMs of each direction
    num_hidden_layers: int = 2
    cell_size: int = 4096
    projection_size: int = 512
    cell_clip: float | int | None = 3.0
    projection_clip: float | int | None = 3.0
    skip_connections: bool = True
    always_project: bool = False

    # Scalar mix
    mix_layer_norm: bool = False
    mix_dropout: float | int = 0.0
    mix_l2: float | int = 0.0
    mix_top_only: bool = False

    # Task models
    freeze_bilm: bool = True
    classifier_dropout: float | int = 0.1
    use_elmo: bool = True
    word_feature_vocab_size: int = 0
    word_feature_size: int = 50
    char_feature_filters: Sequence[Sequence[int]] = field(default_factory=list)
    char_feature_vocab_size: int = 0
    char_feature_size: int = 16
    task_lstm_layers: int = 0
    task_lstm_size: int = 200
    use_crf: bool = False
    constrain_crf: bool = True
    pooling: str = "mean"

    # Language model
    vocab_size: int | None = None
    begin_sentence_id: int = 0
    end_sentence_id: int = 1
    num_sampled: int = 8192
    lm_dropout: float | int = 0.1
    tie_word_embeddings: bool = False

    pad_token_id: int | None = 1

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(
                f"this model was saved in format {self.format_version}, and this elmo-hf reads "
                f"formats up to {FORMAT_VERSION}: upgrade elmo-hf"
            )
        self._check_values()
        self._check_shape()
        self.filters = [list(pair) for pair in self.filters]
        self.char_feature_filters = [list(pair) for pair in self.char_feature_filters]
        super().__post_init__(**{**kwargs, "auto_map": dict(AUTO_MAP)})

    def _check_values(self) -> None:
        for name in ("char_embedding_size", "num_hidden_layers", "projection_size", "num_sampled"):
            if getattr(self, name) < 1:
                raise ValueError(f"{name} must be at least 1, not {getattr(self, name)}")
        for name in ("cell_clip", "projection_clip"):
            if (limit := getattr(self, name)) is not None and not limit > 0:
                raise ValueError(f"{name} must be positive, or None for no clip, not {limit}")
        for name, choices in [("activation", ("relu", "tanh")), ("pooling", ("mean", "max"))]:
            if (value := getattr(self, name)) not in choices:
                raise ValueError(f"{name} must be {choices[0]!r} or {choices[1]!r}, not {value!r}")
        for name in ("filters", "char_feature_filters"):
            pairs = getattr(self, name)
            if any(len(pair) != 2 or min(pair) < 1 for pair in pairs):
                raise ValueError(f"{name} must be positive [width, count] pairs, not {pairs}")

    def _check_shape(self) -> None:
        if self.cell_size < self.projection_size and not self.always_project:
            raise ValueError(
                f"cell_size ({self.cell_size}) is below projection_size ({self.projection_size}), "
                "so the layers would differ in width"
            )
        if self.max_characters_per_token < max([3, *(width for width, _ in self.filters)]):
            raise ValueError(
                f"max_characters_per_token ({self.max_characters_per_token}) must be at least 3, "
                "and no less than the widest filter"
            )
        if not self.filters and not self.word_embedding_size:
            raise ValueError("the word encoder needs filters or a word_embedding_size")
        if self.word_embedding_size and not self.vocab_size:
            raise ValueError("word_embedding_size needs vocab_size, the number of words")
        if self.tie_word_embeddings and self.word_embedding_size != self.projection_size:
            raise ValueError("tie_word_embeddings needs word_embedding_size == projection_size")
        if not (self.use_elmo or self.word_feature_vocab_size or self.char_feature_filters):
            raise ValueError("without use_elmo, a task needs word or character features")

    @property
    def hidden_size(self) -> int:
        """Width of every layer and of the mix: the two directions side by side."""
        return 2 * self.projection_size

    @property
    def label_names(self) -> list[str]:
        """A classifier's labels, in the order of its logits."""
        return [name for _, name in sorted((self.id2label or {}).items())]

    @property
    def constraining_labels(self) -> tuple[str, ...] | None:
        """The names from which a CRF's constraints follow, if it has any."""
        return tuple(self.label_names) if self.constrain_crf else None

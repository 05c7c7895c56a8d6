"""The Transformers classes: the biLM with its mix, and the heads on top."""

from dataclasses import dataclass
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel, initialization
from transformers.modeling_outputs import TokenClassifierOutput
from transformers.utils import ModelOutput, can_return_tuple

from .bilm import BiLm, ElmoState
from .configuration_elmo import ElmoConfig
from .packing import Packing
from .scalar_mix import ScalarMix
from .softmax import Softmax, log_uniform

ALIGNMENT = 64  # bytes, as torch allocates


@dataclass
class ElmoModelOutput(ModelOutput):
    last_hidden_state: Tensor | None = None  # the mix, (batch, words, hidden_size)
    hidden_states: tuple[Tensor, ...] | None = None  # the L+1 layers, of the same shape
    state: ElmoState | None = None


@dataclass
class ElmoLanguageModelOutput(ModelOutput):
    """Steps are in text order, from 0 whatever the padding side. Forward predicts the first word
    through the end of the sentence; backward predicts its beginning through the last word."""

    loss: Tensor | None = None
    log_probs: Tensor | None = None  # with labels: (batch, words + 1, 2 directions)
    logits: Tensor | None = None  # without labels: (batch, words + 1, 2 directions, vocab_size)
    state: ElmoState | None = None


class ElmoPreTrainedModel(PreTrainedModel):
    config: ElmoConfig
    config_class = ElmoConfig
    base_model_prefix = "elmo"
    main_input_name = "char_ids"
    _no_split_modules = ["BiLm"]
    _keys_to_ignore_on_load_unexpected = [r"^softmax\."]  # any class loads a language model

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear | nn.Conv1d):
            initialization.normal_(module.weight, std=module.weight[0].numel() ** -0.5)
            if module.bias is not None:
                initialization.zeros_(module.bias)
        elif isinstance(module, nn.Embedding):
            initialization.normal_(module.weight, std=0.5)
        elif isinstance(module, ScalarMix):
            initialization.zeros_(module.weights)
            initialization.ones_(module.gamma)
        elif isinstance(module, Softmax):
            size = len(module.bias)
            initialization.normal_(module.weight, std=0.02)
            initialization.copy_(module.bias, log_uniform(torch.arange(size), size).log())
        else:
            super()._init_weights(module)

    def _freeze(self) -> None:
        """Turn off the gradient of what this class does not train."""

    def post_init(self) -> None:
        super().post_init()
        self._freeze()

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        loaded: Any = super().from_pretrained(*args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded  # with `output_loading_info`
        model._freeze()  # loading replaces the parameters, and `requires_grad` with them
        for parameter in model.parameters():
            # Weights mapped from a file lie at any address, where matrix products round otherwise.
            if parameter.is_cpu and parameter.data_ptr() % ALIGNMENT:
                parameter.data = parameter.data.clone()
        return loaded


class ElmoModel(ElmoPreTrainedModel):
    """Contextual vectors, one position per word."""

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__(config)
        self.bilm = BiLm(config)
        self.scalar_mix = ScalarMix(config)
        self.post_init()

    def get_input_embeddings(self) -> nn.Module:
        return self.bilm.word_encoder.characters

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        char_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        state: ElmoState | None = None,
        output_hidden_states: bool | None = None,
        output_state: bool = False,
    ) -> ElmoModelOutput:
        """Embed `char_ids` (batch, words, characters). `input_ids` hold no text and are not read.

        Every call starts from zeros, or from `state`: what `output_state=True` gave earlier.
        """
        layers, packing, state = self._run_bilm(char_ids, attention_mask, state, output_state)
        if output_hidden_states is None:
            output_hidden_states = self.config.output_hidden_states
        return ElmoModelOutput(
            last_hidden_state=packing.pad(self.scalar_mix(layers, packing.lengths)),
            hidden_states=tuple(map(packing.pad, layers)) if output_hidden_states else None,
            state=state,
        )

    def _run_bilm(
        self,
        char_ids: Tensor | None,
        attention_mask: Tensor | None,
        state: ElmoState | None,
        output_state: bool,
        dropout: float = 0.0,
    ) -> tuple[list[Tensor], Packing, ElmoState | None]:
        """Check the inputs, and return the flat layers with their layout and the state."""
        config, width = self.config, self.config.max_characters_per_token
        if char_ids is None:
            raise ValueError(
                "ELMo reads char_ids: call model(**tokenizer(..., return_tensors='pt'))"
            )
        if char_ids.ndim != 3 or char_ids.shape[2] != width or not len(char_ids):
            raise ValueError(
                f"char_ids must have the shape (batch, words, {width}) and at least one sentence, "
                f"not {tuple(char_ids.shape)}: use the tokenizer that was saved with this model"
            )
        mask = char_ids[..., 0] != 0
        if attention_mask is not None:
            mask &= attention_mask.bool()

        rows = (2, config.num_hidden_layers, len(char_ids))
        shapes = [(*rows, config.projection_size), (*rows, config.cell_size)]
        if state is None and output_state:
            state = ElmoState(*(self.scalar_mix.gamma.new_zeros(shape) for shape in shapes))
        if state is not None and (given := [tuple(part.shape) for part in state]) != shapes:
            raise ValueError(f"this batch needs a state of the shapes {shapes}, not {given}")

        packing = Packing(mask, closed=output_state or config.mix_layer_norm)
        layers, state = self.bilm(char_ids, packing, state, dropout)
        return layers, packing, state if output_state else None


class ElmoForTokenClassification(ElmoPreTrainedModel):
    """A linear classifier on the mix. The biLM is frozen unless `config.freeze_bilm` is false."""

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__(config)
        self.elmo = ElmoModel(config)
        self.dropout = nn.Dropout(config.classifier_dropout)
        self.classifier = nn.Linear(config.hidden_size, cast(int, config.num_labels))
        self.post_init()

    def _freeze(self) -> None:
        self.elmo.bilm.requires_grad_(not self.config.freeze_bilm)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        char_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        output_hidden_states: bool | None = None,
    ) -> TokenClassifierOutput:
        """`labels` (batch, words) are class indices, or -100 where no loss is wanted."""
        outputs = self.elmo(
            char_ids=char_ids,
            attention_mask=attention_mask,
            output_hidden_states=output_hidden_states,
            return_dict=True,
        )
        logits = self.classifier(self.dropout(outputs.last_hidden_state))
        loss: Any = None
        if labels is not None:
            labels = labels.long()  # a collator turns a batch without words into floats
            total = F.cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), reduction="sum")
            loss = total / (labels >= 0).sum().clamp(min=1) + self.elmo.scalar_mix.penalty()
        return TokenClassifierOutput(loss=loss, logits=logits, hidden_states=outputs.hidden_states)


class ElmoForLanguageModeling(ElmoPreTrainedModel):
    """Each direction predicts the next word in its own order, through one shared softmax."""

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__(config)
        if not config.vocab_size:
            raise ValueError("this ELMo has no softmax: a language model needs config.vocab_size")
        self.elmo = ElmoModel(config)
        self.softmax = Softmax(config.projection_size, config.vocab_size)
        self.post_init()

    def _freeze(self) -> None:
        self.elmo.scalar_mix.requires_grad_(False)  # the mix belongs to tasks

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        char_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        state: ElmoState | None = None,
        output_state: bool = False,
    ) -> ElmoLanguageModelOutput:
        """`labels` (batch, words) come from `tokenizer(..., return_labels=True)`, unshifted.

        The loss is the mean negative log-probability over both directions. In training mode, a
        vocabulary larger than `config.num_sampled` is sampled.
        """
        config = self.config
        dropout = config.lm_dropout if self.training else 0.0
        layers, packing, state = self.elmo._run_bilm(
            char_ids, attention_mask, state, output_state, dropout
        )
        # Of each two neighbours, forward predicts the right one and backward the left one.
        left = torch.cat([packing.begins, packing.words]).sort().values  # (steps,)
        forward, backward = layers[-1].chunk(2, dim=1)
        states = F.dropout(torch.stack([forward[left], backward[left + 1]], dim=1), dropout)

        def by_sentence(steps: Tensor) -> Tensor:  # (steps, ...) -> (batch, words + 1, ...)
            sentences = list(steps.split((packing.lengths - 1).tolist()))
            full_length = steps.new_zeros(packing.mask.shape[1] + 1, *steps.shape[1:])
            return pad_sequence([*sentences, full_length], batch_first=True)[:-1]

        if labels is None:
            return ElmoLanguageModelOutput(logits=by_sentence(self.softmax(states)), state=state)

        words = labels.long()[packing.mask]
        words = packing.flatten(words, config.begin_sentence_id, config.end_sentence_id)
        targets = torch.stack([words[left + 1], words[left]], dim=1)  # (steps, 2)
        scored = targets >= 0
        rows = states.flatten(0, 1), targets.clamp(min=0).flatten()
        if self.training and config.num_sampled < len(self.softmax.bias):
            log_probs = self.softmax.sampled_log_probs(*rows, config.num_sampled)
        else:
            log_probs = self.softmax.log_probs(*rows)
        log_probs = log_probs.view_as(targets) * scored
        return ElmoLanguageModelOutput(
            loss=-log_probs.sum() / scored.sum(),
            log_probs=by_sentence(log_probs.detach()),
            state=state,
        )

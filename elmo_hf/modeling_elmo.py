"""The Transformers classes: the biLM with its mix, and the heads on top."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel, initialization
from transformers.loss.loss_utils import ForSequenceClassificationLoss
from transformers.modeling_outputs import SequenceClassifierOutput, TokenClassifierOutput
from transformers.utils import ModelOutput

from .bilm import BiLm, ElmoState, Layer, flatten
from .configuration_elmo import ElmoConfig
from .crf import Crf
from .inputs import standard_forward, word_mask
from .packing import Packing, leading, pad
from .products import LARGE
from .scalar_mix import ScalarMix
from .softmax import Softmax, log_uniform
from .task_encoder import TaskEncoder, pool
from .word_encoder import Seen

ALIGNMENT = 64  # bytes, as torch allocates


@dataclass
class ElmoModelOutput(ModelOutput):
    last_hidden_state: Tensor | None = None  # the mix, (batch, words, hidden_size)
    hidden_states: tuple[Tensor, ...] | None = None  # the L+1 layers, of the same shape
    state: ElmoState | None = None


@dataclass
class ElmoTaggerOutput(TokenClassifierOutput):
    emissions: Tensor | None = None  # with a CRF: the scores before decoding, shaped as `logits`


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
    supports_gradient_checkpointing = True
    _no_split_modules = ["BiLm"]
    _keys_to_ignore_on_load_unexpected = [r"^softmax\."]  # any class loads a language model
    # The package sets these. The copy of this file in a saved folder does without them.
    _write_card: ClassVar[Callable[..., None] | None] = None
    _push_card: ClassVar[Callable[..., None] | None] = None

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
        elif isinstance(module, nn.LSTM):
            bound = module.hidden_size**-0.5
            for parameter in module.parameters():
                initialization.uniform_(parameter, -bound, bound)
        elif isinstance(module, Crf):
            initialization.zeros_(module.transitions)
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
            # The large ones stay there, since copies would double the memory.
            small = parameter.numel() < LARGE
            if small and parameter.is_cpu and parameter.data_ptr() % ALIGNMENT:
                parameter.data = parameter.data.clone()
        return loaded

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        super().save_pretrained(save_directory, *args, **kwargs)
        if self._write_card and kwargs.get("is_main_process", True):
            self._write_card(Path(save_directory))

    def push_to_hub(self, repo_id: str, **kwargs: Any) -> Any:
        if self._push_card and not (kwargs.get("revision") or kwargs.get("create_pr")):
            self._push_card(repo_id, kwargs.get("private"), kwargs.get("token"))
        return super().push_to_hub(repo_id, **kwargs)


class ElmoModel(ElmoPreTrainedModel):
    """Contextual vectors, one position per word."""

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__(config)
        self.bilm = BiLm(config)
        self.scalar_mix = ScalarMix(config)
        self.post_init()

    def get_input_embeddings(self) -> nn.Module:
        return self.bilm.word_encoder.words or self.bilm.word_encoder.characters

    @standard_forward
    def forward(
        self,
        input_ids: Tensor | None = None,
        char_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        state: ElmoState | None = None,
        output_hidden_states: bool | None = None,
        output_state: bool = False,
        vocab_ids: Tensor | None = None,
    ) -> ElmoModelOutput:
        """Embed `char_ids` (batch, words, characters). `input_ids` hold no text and are not read.

        Every call starts from zeros, or from `state`: what `output_state=True` gave earlier.
        """
        layers, packing, state = self._run_bilm(
            char_ids, attention_mask, vocab_ids, state, output_state
        )
        if output_hidden_states is None:
            output_hidden_states = self.config.output_hidden_states
        return ElmoModelOutput(
            last_hidden_state=packing.pad(self.scalar_mix(layers, packing.lengths)),
            hidden_states=tuple(map(packing.pad, layers)) if output_hidden_states else None,
            state=state,
        )

    def _run_bilm(
        self, *args: Any, **kwargs: Any
    ) -> tuple[list[Tensor], Packing, ElmoState | None]:
        """`_read`, with layers of (flat, hidden_size)."""
        layers, packing, state = self._read(*args, **kwargs)
        return [flatten(layers.pop(0)) for _ in range(len(layers))], packing, state

    def _read(
        self,
        char_ids: Tensor | None,
        attention_mask: Tensor | None,
        vocab_ids: Tensor | None,
        state: ElmoState | None = None,
        output_state: bool = False,
        dropout: float = 0.0,
        seen: Seen | None = None,
    ) -> tuple[list[Layer], Packing, ElmoState | None]:
        """Check the inputs, and return the layers with their layout and the state."""
        config = self.config
        mask = word_mask(config, char_ids, attention_mask)
        rows = (2, config.num_hidden_layers, len(mask))
        shapes = [(*rows, config.projection_size), (*rows, config.cell_size)]
        if state is None and output_state:
            state = ElmoState(*(self.scalar_mix.gamma.new_zeros(shape) for shape in shapes))
        if state is not None and (given := [tuple(part.shape) for part in state]) != shapes:
            raise ValueError(f"this batch needs a state of the shapes {shapes}, not {given}")

        packing = Packing(mask, closed=output_state or config.mix_layer_norm)
        layers, state = self.bilm(char_ids, vocab_ids, packing, state, dropout, seen)
        return layers, packing, state if output_state else None


class ElmoTaskModel(ElmoPreTrainedModel):
    """What the classifiers share. The biLM is frozen unless `config.freeze_bilm` is false."""

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__(config)
        self.elmo = ElmoModel(config)
        self.task_encoder = TaskEncoder(config)

    def _freeze(self) -> None:
        self.elmo.requires_grad_(self.config.use_elmo)
        self.elmo.bilm.requires_grad_(self.config.use_elmo and not self.config.freeze_bilm)

    def _encode(
        self,
        char_ids: Any,
        mask: Tensor,
        vocab_ids: Tensor | None,
        feature_ids: Tensor | None,
        output_hidden_states: bool | None,
        bilm_layers: Tensor | None = None,
    ) -> tuple[Tensor, tuple[Any, ...] | None]:
        """(batch, longest, size), padded on the right; and the biLM's layers if they are wanted."""
        mix = hidden_states = None
        if output_hidden_states is None:
            output_hidden_states = self.config.output_hidden_states
        if self.config.use_elmo:
            if bilm_layers is None:
                layers, packing, _ = self.elmo._run_bilm(char_ids, mask, vocab_ids)
            else:
                packing = Packing(mask, closed=False)
                flat = bilm_layers[leading(packing.lengths, bilm_layers.shape[1])]
                layers = list(flat.unbind(1))
            mix = self.elmo.scalar_mix(layers, packing.lengths)[packing.words]
            hidden_states = tuple(map(packing.pad, layers)) if output_hidden_states else None
        features = None if feature_ids is None else feature_ids[mask].long()
        return self.task_encoder(mix, char_ids[mask], features, mask.sum(1)), hidden_states


class ElmoForTokenClassification(ElmoTaskModel):
    """A label for each word: by default from a linear classifier on the mix."""

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__(config)
        labels = cast(int, config.num_labels)
        self.classifier = nn.Linear(self.task_encoder.size, labels)
        self.crf = Crf(labels) if config.use_crf else None
        self.post_init()

    @standard_forward
    def forward(
        self,
        input_ids: Tensor | None = None,
        char_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        output_hidden_states: bool | None = None,
        vocab_ids: Tensor | None = None,
        feature_ids: Tensor | None = None,
        bilm_layers: Tensor | None = None,
    ) -> ElmoTaggerOutput:
        """`labels` (batch, words) are class indices, or -100 where no loss is wanted.

        `bilm_layers` (batch, words + 2, L + 1, hidden_size) stand in for a frozen biLM: its layers
        with both boundaries, padded on the right.
        """
        mask = word_mask(self.config, char_ids, attention_mask)
        encoded, hidden_states = self._encode(
            char_ids, mask, vocab_ids, feature_ids, output_hidden_states, bilm_layers
        )
        scores, lengths = self.classifier(encoded), mask.sum(1)
        present = leading(lengths, scores.shape[1])
        output: dict[str, Any] = {
            "logits": pad(scores[present], mask),
            "hidden_states": hidden_states,
        }
        if self.crf is not None:
            decoded = self.crf.decode(scores, lengths, self.config.constraining_labels)
            output.update(emissions=output["logits"], logits=pad(decoded[present], mask))
        if labels is not None:
            labels = labels[mask].long()  # a collator turns a batch without words into floats
            if self.crf is None:
                total = F.cross_entropy(scores[present].float(), labels, reduction="sum")
            else:
                aligned = pad(labels[:, None], present)[..., 0]
                total = -self.crf.log_likelihood(scores, aligned, lengths).sum()
            penalty = self.elmo.scalar_mix.penalty()
            output["loss"] = total / (labels >= 0).sum().clamp(min=1) + penalty
        return ElmoTaggerOutput(**output)


class ElmoForSequenceClassification(ElmoTaskModel):
    """Labels or numbers for a sentence or a pair, from its pooled words."""

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__(config)
        self.score = nn.Linear(4 * self.task_encoder.size, cast(int, config.num_labels))
        self.post_init()

    @standard_forward
    def forward(
        self,
        input_ids: Tensor | None = None,
        char_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        output_hidden_states: bool | None = None,
        vocab_ids: Tensor | None = None,
        feature_ids: Tensor | None = None,
        token_type_ids: Tensor | None = None,
    ) -> SequenceClassifierOutput:
        """The loss follows `config.problem_type`, as in any Transformers classifier.

        The sentences of a pair are read apart, and classified from [u, v, |u - v|, u * v].
        """
        mask = word_mask(self.config, char_ids, attention_mask)
        second = mask & (token_type_ids == 1 if token_type_ids is not None else False)

        def pooled(words: Tensor) -> tuple[Tensor, tuple[Any, ...] | None]:
            x, layers = self._encode(char_ids, words, vocab_ids, feature_ids, output_hidden_states)
            return pool(x, words.sum(1), self.config.pooling), layers

        u, hidden_states = pooled(mask & ~second)
        relation = u.new_zeros(len(u), 3 * u.shape[1])
        if second.any():
            v, more = pooled(second)
            relation = torch.cat([v, (u - v).abs(), u * v], dim=1) * second.any(1, keepdim=True)
            hidden_states = hidden_states and more and tuple(map(torch.add, hidden_states, more))
        logits = self.score(torch.cat([u, relation], dim=1))
        loss = None
        if labels is not None:
            loss = ForSequenceClassificationLoss(labels, logits.float(), self.config)
            loss = loss + self.elmo.scalar_mix.penalty()
        return SequenceClassifierOutput(loss=loss, logits=logits, hidden_states=hidden_states)


class ElmoForLanguageModeling(ElmoPreTrainedModel):
    """Each direction predicts the next word in its own order, through one shared softmax."""

    _tied_weights_keys = {"softmax.weight": "elmo.bilm.word_encoder.words.weight"}

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__(config)
        if not config.vocab_size:
            raise ValueError("this ELMo has no softmax: a language model needs config.vocab_size")
        self.elmo = ElmoModel(config)
        self.softmax = Softmax(config.projection_size, config.vocab_size)
        self.post_init()

    def _freeze(self) -> None:
        self.elmo.scalar_mix.requires_grad_(False)  # the mix belongs to tasks

    @standard_forward
    def forward(
        self,
        input_ids: Tensor | None = None,
        char_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        state: ElmoState | None = None,
        output_state: bool = False,
        vocab_ids: Tensor | None = None,
    ) -> ElmoLanguageModelOutput:
        """`labels` (batch, words) come from `tokenizer(..., return_labels=True)`, unshifted.

        The loss is the mean negative log-probability over both directions. In training mode, a
        vocabulary larger than `config.num_sampled` is sampled.
        """
        config = self.config
        dropout = config.lm_dropout if self.training else 0.0
        layers, packing, state = self.elmo._run_bilm(
            char_ids, attention_mask, vocab_ids, state, output_state, dropout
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

"""Tag one sentence in few calls, as a service does.

A sentence alone has no padding, so most of what the model does between its parts can be left out.
That would take longer than the parts themselves.
"""

from collections.abc import Iterable, Mapping
from typing import cast

import numpy as np
import torch
from torch import Tensor

from elmo_hf.engines.snapshot import kept_engine
from elmo_hf.model.bilm import BiLm
from elmo_hf.model.bilstm import BiLstm, BiLstmStack
from elmo_hf.model.characters import FILL, spell_boundaries
from elmo_hf.model.features import Features
from elmo_hf.model.modeling_elmo import ElmoForTokenClassification, ElmoModel
from elmo_hf.model.outputs import ElmoTaggerOutput
from elmo_hf.model.tagging_head import TaggingHead

from .inference import Inference
from .kernels import Kernels
from .task_lstms import BiLstmInference
from .words import Spell

# A program may replace the `forward` of a whole class, and this engine would not call that.
SKIPPED = ElmoForTokenClassification, ElmoModel, BiLm, TaggingHead, Features, BiLstmStack, BiLstm
STOCK_FORWARDS = [cls.forward for cls in SKIPPED]


class SentenceTagger:
    """This computes `ElmoForTokenClassification.forward` for a batch of one, without labels."""

    def __init__(self, model: ElmoForTokenClassification, kernels: Kernels) -> None:
        self.mix, self.head = model.elmo.scalar_mix, model.classifier
        # The parts share their engines, and so any rounded weights, with the model's own calls.
        self.bilm = cast(Inference, kept_engine(model.elmo.bilm, Inference, kernels))
        layers = cast(Iterable[BiLstm], self.head.lstms.layers)
        self.lstms = [
            cast(BiLstmInference, kept_engine(x, BiLstmInference, kernels)) for x in layers
        ]
        self.characters: Spell | None = None
        if (characters := self.head.features.characters) is not None:
            self.characters = kernels.feature_speller(characters) or characters.forward
        boundaries = spell_boundaries(model.config.max_characters_per_token)
        self.begin, self.end = np.split(np.array(boundaries), 2)  # (1, characters) each

    def serves(self, inputs: Mapping[str, Tensor]) -> bool:
        """Tell whether a batch is one sentence of a few words, spelled for this model."""
        if [cls.forward for cls in SKIPPED] != STOCK_FORWARDS:
            return False
        batch, words, width = inputs["char_ids"].shape
        has_features = "feature_ids" in inputs or self.head.features.words is None
        is_short = words > 0 and self.bilm.reads_alone(batch, words + 2)
        return is_short and has_features and width == self.begin.size and "labels" not in inputs

    def __call__(self, inputs: Mapping[str, Tensor], names: list[str] | None) -> ElmoTaggerOutput:
        head, char_ids = self.head, inputs["char_ids"].numpy()
        ids = np.concatenate([self.begin, char_ids[0], self.end])
        lengths = torch.from_numpy(np.array([len(ids) - 2]))
        vectors = self.bilm.encode_words(torch.from_numpy(ids))
        layers = self.bilm.read_alone(vectors, np.arange(len(ids)), closed=False)

        parts = [self.mix.forward(layers[:, 1:-1], lengths)]  # as in `Features.forward`
        if self.characters is not None:
            parts.append(self.characters(torch.from_numpy(np.where(char_ids == FILL, 0, char_ids))))
        if head.features.words is not None:
            parts.append(head.features.words.forward(inputs["feature_ids"].select(2, 0)))
        x = torch.cat(parts, dim=2)
        for lstm in self.lstms:
            x = lstm(x, lengths)
        scores = head.output.forward(x)
        if head.crf is None:
            return ElmoTaggerOutput(logits=scores)
        logits, _ = head.crf.forward(scores, lengths, None, names)
        return ElmoTaggerOutput(logits=logits, emissions=scores)


def sentence_tagger(model: ElmoForTokenClassification, kernels: Kernels) -> SentenceTagger | None:
    """Make the engine of a tagger, unless it has one of the rarer parts, or is being trained."""
    head, encoder = model.classifier, model.elmo.bilm.word_encoder
    has_rare_parts = (
        len(head.branches) > 0
        or head.features.marks is not None
        or head.features.has_own_alphabet
        or encoder.words is not None
        or model.elmo.pooler is not None
        or model.elmo.scalar_mix.layer_norm
        or not model.config.use_elmo
    )
    if has_rare_parts or any(module.training for module in model.modules()):
        return None
    return SentenceTagger(model, kernels)

"""ELMo for Transformers. Importing this package registers it with the Auto classes."""

import sys
from pkgutil import extend_path

from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForPreTraining,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
)

from . import characters, heads
from .bilm import BiLm, ElmoState
from .configuration_elmo import ElmoConfig
from .embedding.embedder import Embedder, Embedding, load
from .engines import choose, set_engine
from .loading import BUNDLED_MODEL, BUNDLED_TAGGER
from .modeling_elmo import (
    ElmoForLanguageModeling,
    ElmoForSequenceClassification,
    ElmoForTokenClassification,
    ElmoModel,
    ElmoPreTrainedModel,
)
from .tagging.tagger import Tagger, load_tagger
from .tokenization_elmo import ElmoTokenizer

# In the root of a checkout, this folder hides the installed package, which alone has `conversion`.
__path__ = extend_path(__path__, __name__)

# Models and tokenizers that release 0.1.0 pickled name their classes by these modules.
for _old, _now in {"lookup": characters, "softmax": heads, "task_encoder": heads}.items():
    sys.modules[f"{__name__}.{_old}"] = _now

ElmoForPreTraining = ElmoForLanguageModeling

__all__ = [
    "BUNDLED_MODEL",
    "BUNDLED_TAGGER",
    "ElmoConfig",
    "ElmoForLanguageModeling",
    "ElmoForPreTraining",
    "ElmoForSequenceClassification",
    "ElmoForTokenClassification",
    "ElmoModel",
    "ElmoPreTrainedModel",
    "ElmoState",
    "ElmoTokenizer",
    "Embedder",
    "Embedding",
    "Tagger",
    "load",
    "load_tagger",
    "set_engine",
]

AutoConfig.register(ElmoConfig.model_type, ElmoConfig)
AutoTokenizer.register(ElmoConfig, tokenizer_class=ElmoTokenizer)
# With these, saving copies the source files too, for `trust_remote_code` without this package.
ElmoConfig.register_for_auto_class()
ElmoTokenizer.register_for_auto_class()
for _auto, _model in [
    (AutoModel, ElmoModel),
    (AutoModelForPreTraining, ElmoForLanguageModeling),
    (AutoModelForSequenceClassification, ElmoForSequenceClassification),
    (AutoModelForTokenClassification, ElmoForTokenClassification),
]:
    _auto.register(ElmoConfig, _model)
    _model.register_for_auto_class(_auto.__name__)
# The one seam. The model's files import no engine, so that a saved folder holds none.
BiLm.choose_engine = choose  # type: ignore[method-assign, assignment]

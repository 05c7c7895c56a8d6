"""ELMo for Transformers. Importing this package registers it with the Auto classes."""

from pkgutil import extend_path

from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForPreTraining,
    AutoModelForTokenClassification,
    AutoTokenizer,
)

from .bilm import ElmoState
from .configuration_elmo import ElmoConfig
from .embedding.embedder import Embedder, Embedding, load
from .loading import BUNDLED_MODEL
from .modeling_elmo import ElmoForLanguageModeling, ElmoForTokenClassification, ElmoModel
from .tokenization_elmo import ElmoTokenizer

# In the root of a checkout, this folder hides the installed package, which alone has `conversion`.
__path__ = extend_path(__path__, __name__)

ElmoForPreTraining = ElmoForLanguageModeling

__all__ = [
    "BUNDLED_MODEL",
    "ElmoConfig",
    "ElmoForLanguageModeling",
    "ElmoForPreTraining",
    "ElmoForTokenClassification",
    "ElmoModel",
    "ElmoState",
    "ElmoTokenizer",
    "Embedder",
    "Embedding",
    "load",
]

AutoConfig.register(ElmoConfig.model_type, ElmoConfig)
AutoTokenizer.register(ElmoConfig, tokenizer_class=ElmoTokenizer)
AutoModel.register(ElmoConfig, ElmoModel)
AutoModelForPreTraining.register(ElmoConfig, ElmoForLanguageModeling)
AutoModelForTokenClassification.register(ElmoConfig, ElmoForTokenClassification)

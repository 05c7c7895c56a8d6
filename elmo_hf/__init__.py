"""ELMo for Transformers. Importing this package registers it with the Auto classes.

`BUNDLED_MODEL` and `BUNDLED_TAGGER` are the folders of the English model and tagger in the package.
Every model class is called with what its tokenizer gives:

- `char_ids`, (batch, words, characters): each word's spelling, and zeros for padding.
- `attention_mask`, (batch, words): 1 at words.
- `vocab_ids` and `feature_ids`: rows in the tables of words that only some models have.
- `input_ids`, (batch, words): these hold no text, and are not read.

>>> from elmo_hf import *
>>> inputs = ElmoTokenizer.from_pretrained(BUNDLED_TAGGER)("Let's play ball", return_tensors="pt")
>>> inputs["char_ids"].shape
torch.Size([1, 4, 50])
>>> output = ElmoModel.from_pretrained(BUNDLED_MODEL)(**inputs, output_state=True)
>>> output.last_hidden_state.shape, output.state.cell.shape
(torch.Size([1, 4, 256]), torch.Size([2, 2, 1, 512]))
>>> ElmoForTokenClassification.from_pretrained(BUNDLED_TAGGER)(**inputs).logits.shape
torch.Size([1, 4, 7])
>>> ElmoForSequenceClassification.from_pretrained(BUNDLED_MODEL)(**inputs).logits.shape
torch.Size([1, 2])
>>> ElmoForLanguageModeling.from_pretrained(BUNDLED_MODEL)(**inputs).logits.shape
torch.Size([1, 5, 2, 30000])
>>> ElmoConfig(cell_size=1024, projection_size=128).hidden_size
256

`ElmoForPreTraining` is another name for `ElmoForLanguageModeling`.
"""

import sys
from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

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
from .classification.classifier import load_classifier
from .configuration_elmo import ElmoConfig
from .embedding.embedder import Embedder, Embedding, load
from .embedding.job import embed_file
from .engines import choose, set_engine
from .environment import describe_environment
from .finetuning.evaluation import evaluate
from .loading import BUNDLED_MODEL, BUNDLED_TAGGER
from .modeling_elmo import (
    ElmoForLanguageModeling,
    ElmoForSequenceClassification,
    ElmoForTokenClassification,
    ElmoModel,
    ElmoPreTrainedModel,
)
from .published import download
from .scoring import score
from .senses.job import usages
from .tagging.labelled import read_labelled
from .tagging.tagger import Tagger, load_tagger
from .tokenization_elmo import ElmoTokenizer
from .training.optimizer import create_optimizer

if TYPE_CHECKING:
    from .finetuning.run import finetune
    from .pretraining.run import pretrain

# In the root of a checkout, this folder hides the installed one, with `conversion` and the kernels.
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
    "create_optimizer",
    "describe_environment",
    "download",
    "embed_file",
    "evaluate",
    "finetune",
    "load",
    "load_classifier",
    "load_tagger",
    "pretrain",
    "read_labelled",
    "score",
    "set_engine",
    "usages",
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


def __getattr__(name: str) -> Any:
    """These two import `Trainer`, which takes seconds that other uses need not spend."""
    if module := {"finetune": ".finetuning.run", "pretrain": ".pretraining.run"}.get(name):
        return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

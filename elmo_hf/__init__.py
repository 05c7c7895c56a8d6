"""This is ELMo for Transformers. Importing the package registers it with the Auto classes.

`BUNDLED_MODEL`, `BUNDLED_TAGGER` and `BUNDLED_ENCODER` are the folders of the English model, tagger
and sentence encoder in the package, and `download` gives those of the others. Every model class is
called with what its tokenizer gives:

- `char_ids`, (batch, words, characters): each word's spelling, and zeros for padding.
- `attention_mask`, (batch, words): 1 at words.
- `token_type_ids`, (batch, words): 1 in the second text of a pair.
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

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING

from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForPreTraining,
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
)

from .engines import (
    choose,
    choose_for_a_bilstm,
    choose_for_a_crf,
    choose_for_characters,
    set_engine,
)
from .engines.torch_internals import keep_the_loop
from .jobs.adapters import migrate_adapter
from .jobs.analysis.job import analyse, analyse_file, load_analyser
from .jobs.embedding.embedder import Embedder, Embedding, load
from .jobs.embedding.job import embed_file
from .jobs.environment import describe_environment
from .jobs.evaluation import evaluate
from .jobs.exporting import export
from .jobs.prediction import predict_file
from .jobs.reading import read
from .jobs.scoring.job import score, score_file
from .jobs.scoring.likeliest import likeliest_words
from .jobs.senses.job import usages
from .jobs.verification import verify
from .model.bilm import BiLm, ElmoState
from .model.bilstm import BiLstm
from .model.configuration_elmo import ElmoConfig
from .model.crf import Crf
from .model.features import CharacterFeatures
from .model.modeling_elmo import (
    ElmoForCoreference,
    ElmoForLanguageModeling,
    ElmoForQuestionAnswering,
    ElmoForSequenceClassification,
    ElmoForTokenClassification,
    ElmoModel,
)
from .model.pretrained import ElmoPreTrainedModel
from .model.tokenization_elmo import ElmoTokenizer
from .model.tracing import Loops
from .published import download
from .runtime.bundles import BUNDLED_MODEL, bundled_folder, whole_folder
from .sharing.hub import CardPublisher
from .tasks.answering.predictor import load_answerer
from .tasks.classification.predictor import load_classifier
from .tasks.coreference.predictor import load_resolver
from .tasks.roles.predictor import load_role_labeller
from .tasks.similarity.predictor import load_encoder
from .tasks.tagging.data import read_labelled
from .tasks.tagging.predictor import Tagger, load_tagger
from .tasks.texts.data import read_texts
from .training.optimizer import create_optimizer

if TYPE_CHECKING:
    from .jobs.finetuning.job import finetune
    from .jobs.pretraining.job import pretrain

    BUNDLED_TAGGER: str
    BUNDLED_ENCODER: str

# In the root of a checkout, this folder hides the installed one, with `conversion` and the kernels.
__path__ = extend_path(__path__, __name__)

ElmoForPreTraining = ElmoForLanguageModeling

__all__ = [
    "BUNDLED_ENCODER",
    "BUNDLED_MODEL",
    "BUNDLED_TAGGER",
    "ElmoConfig",
    "ElmoForCoreference",
    "ElmoForLanguageModeling",
    "ElmoForPreTraining",
    "ElmoForQuestionAnswering",
    "ElmoForSequenceClassification",
    "ElmoForTokenClassification",
    "ElmoModel",
    "ElmoPreTrainedModel",
    "ElmoState",
    "ElmoTokenizer",
    "Embedder",
    "Embedding",
    "Tagger",
    "analyse",
    "analyse_file",
    "create_optimizer",
    "describe_environment",
    "download",
    "embed_file",
    "evaluate",
    "export",
    "finetune",
    "likeliest_words",
    "load",
    "load_analyser",
    "load_answerer",
    "load_classifier",
    "load_encoder",
    "load_resolver",
    "load_role_labeller",
    "load_tagger",
    "migrate_adapter",
    "predict_file",
    "pretrain",
    "read",
    "read_labelled",
    "read_texts",
    "score",
    "score_file",
    "set_engine",
    "usages",
    "verify",
]

AutoConfig.register(ElmoConfig.model_type, ElmoConfig)
AutoTokenizer.register(ElmoConfig, tokenizer_class=ElmoTokenizer)
AutoModel.register(ElmoConfig, ElmoModel)
AutoModelForPreTraining.register(ElmoConfig, ElmoForLanguageModeling)
AutoModelForQuestionAnswering.register(ElmoConfig, ElmoForQuestionAnswering)
AutoModelForSequenceClassification.register(ElmoConfig, ElmoForSequenceClassification)
AutoModelForTokenClassification.register(ElmoConfig, ElmoForTokenClassification)

# The seams. The model's files import nothing else of ours, so that a saved folder can hold them.
BiLm.choose_engine = choose  # type: ignore[method-assign, assignment]
BiLstm.choose_engine = choose_for_a_bilstm  # type: ignore[method-assign, assignment]
CharacterFeatures.choose_engine = choose_for_characters  # type: ignore[method-assign, assignment]
Crf.choose_engine = staticmethod(choose_for_a_crf)  # type: ignore[method-assign]
Loops.keep = staticmethod(keep_the_loop)  # type: ignore[method-assign]
ElmoPreTrainedModel.locate = staticmethod(whole_folder)  # type: ignore[method-assign]
ElmoPreTrainedModel.publisher = CardPublisher()

# These import `Trainer`, which takes seconds that other uses need not spend.
_LAZY = {"finetune": ".jobs.finetuning.job", "pretrain": ".jobs.pretraining.job"}
_FOLDERS = {"BUNDLED_TAGGER": "tagger", "BUNDLED_ENCODER": "sentences"}  # made at their first use


def __getattr__(name: str) -> object:
    if name in _LAZY:
        return getattr(import_module(_LAZY[name], __name__), name)
    if name in _FOLDERS:
        return bundled_folder(_FOLDERS[name])
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

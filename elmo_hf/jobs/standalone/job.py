"""This job writes a standalone folder: a graph, a tokenizer, the labels, a card and `run.py`."""

import json
import re
import shutil
from pathlib import Path

from huggingface_hub import ModelCard, ModelCardData
from onnx import GraphProto
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from elmo_hf.conversion.onnx_graph import save_graph
from elmo_hf.io.atomic import require_vacant, staged
from elmo_hf.model.label_schemes import OUTSIDE, marks_entities
from elmo_hf.model.tokenization_elmo import UNKNOWN_TOKEN, ElmoTokenizer
from elmo_hf.model.unspaced import LONGEST_WORD, USUAL_WORD
from elmo_hf.model.word_pattern import UNSPACED
from elmo_hf.published import resolve
from elmo_hf.runtime.batching import MAX_SENTENCE_WORDS
from elmo_hf.runtime.loading import load_config
from elmo_hf.runtime.sentences import word_limit
from elmo_hf.sharing.cards import CARD, derived_from, literal
from elmo_hf.tasks import task_named
from elmo_hf.tasks.predictor import Predictor
from elmo_hf.tasks.tagging.addresses import ADDRESS
from elmo_hf_settings.tasks import TASKS

from .graphs import GRAPHS

HERE = Path(__file__).parent
REQUIREMENTS = ["numpy<3", "onnxruntime>=1.19,<2", "tokenizers>=0.22,<1"]  # 1.0 has other methods
SENTENCE_SPLITTER = "sentencex>=1.0.26,<2"
UNSEGMENTED = (  # a text that `require_segmented` refuses
    rf"[{UNSPACED}]{{{LONGEST_WORD + 1}}}|"
    rf"^(?![\s\S]*[{UNSPACED}] +[{UNSPACED}])[\s\S]*[{UNSPACED}]{{{USUAL_WORD + 1}}}"
)


def export_standalone(model: str | Path, out: Path) -> None:
    require_vacant(out)
    name = resolve(model, "tagger")
    task = load_config(name).task
    if task not in GRAPHS:
        found = f"is for {task}" if task else "has no head"
        nouns = ", a ".join(TASKS[known].noun for known in GRAPHS)
        raise ValueError(f"{model} {found}, and only these run standalone: a {nouns}")
    predictor = task_named(task).predictor.load(name, "cpu", "fp32")
    predictor.model.set_gain(1)  # the graphs take the parameters as they are
    graph = GRAPHS[task](predictor.model, predictor.tokenizer)

    is_tagger = task == "tagging"
    requirements = [*REQUIREMENTS, SENTENCE_SPLITTER] if is_tagger else REQUIREMENTS
    labels = predictor.model.config.label_names
    if is_tagger and marks_entities(labels) and OUTSIDE not in labels:
        labels = [*labels, OUTSIDE]  # for the words of an address
    with staged(out) as folder:
        folder.mkdir()
        save_graph(graph, folder / "model.onnx")
        _splitter(predictor.tokenizer).save(str(folder / "tokenizer.json"))
        _write_json(folder / "labels.json", labels)
        _write_json(folder / "settings.json", _settings(predictor))
        (folder / "requirements.txt").write_text("\n".join([*requirements, ""]))
        shutil.copyfile(HERE / "run.py", folder / "run.py")
        _card(predictor, name, graph).save(folder / CARD)


def _splitter(tokenizer: ElmoTokenizer) -> Tokenizer:
    """Make a tokenizer whose plain `encode` gives the words' offsets, in any language's library."""
    splitter = Tokenizer(WordLevel({UNKNOWN_TOKEN: 0}, UNKNOWN_TOKEN))
    splitter.pre_tokenizer = tokenizer.backend_tokenizer.pre_tokenizer
    return splitter


def _settings(predictor: Predictor) -> dict[str, object]:
    """Gather what `run.py` must know. The card explains each entry."""
    config, tokenizer = predictor.model.config, predictor.tokenizer
    has_alphabet = tokenizer.alphabet is not None
    settings: dict[str, object] = {
        "task": predictor.task,
        "texts": [1],
        "max_words": MAX_SENTENCE_WORDS,
        "lowercase": tokenizer.init_kwargs["lowercase_features"],
        "vocabulary_cut": tokenizer.max_characters_per_token - 2 if has_alphabet else None,
        "unsegmented_pattern": UNSEGMENTED if tokenizer.unspaced_scripts == "refuse" else None,
    }
    if predictor.task == "classification":
        settings["texts"] = [len(config.text_columns)] if config.text_columns else [1, 2]
    if predictor.task == "tagging":
        language = re.split("[-_]", (config.language or "en").lower())[0]
        settings.update(
            max_words=word_limit(tokenizer), language=language, address_pattern=ADDRESS.pattern
        )
    return settings


def _card(predictor: Predictor, name: str | Path, graph: GraphProto) -> ModelCard:
    origin, usage = derived_from(name), TASKS[predictor.task].usage
    data = ModelCardData(
        language=predictor.model.config.language,
        license=origin.license,
        library_name="onnx",
        pipeline_tag=usage.pipeline,
        base_model=origin.base_model,
        tags=["elmo", usage.tag] if usage.tag else ["elmo"],
    )
    return ModelCard.from_template(
        data,
        template_str=(HERE / "card.md.jinja").read_text(encoding="utf-8"),
        usage=usage,
        settings=_settings(predictor),
        config=predictor.model.config,
        ends=[end.name for end in [*graph.input, *graph.output]],
        origin=map(literal, origin.lines),
        citations=map(literal, origin.citations),
    )


def _write_json(file: Path, value: object) -> None:
    file.write_text(json.dumps(value, indent=2) + "\n")

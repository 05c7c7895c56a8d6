"""A fine-tuning run starts from a model with a new head, or with the one that it has."""

import sys
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import torch

from elmo_hf.io.text import printable
from elmo_hf.model.characters import FIRST_FEATURE
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.head_options import LINEAR, NO_HEAD, NO_POOLER, WITH_A_POOLER
from elmo_hf.model.label_schemes import as_iob2
from elmo_hf.model.modeling_elmo import ElmoModel, ElmoTaskModel
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.model.unspaced import rule_for
from elmo_hf.model.word_styles import style_for
from elmo_hf.published import resolve
from elmo_hf.runtime.bundles import BUNDLED_MODEL, NAMES, bundled_folder
from elmo_hf.runtime.language import detect_language
from elmo_hf.runtime.loading import load_config, load_model
from elmo_hf.sharing.cards import language_of
from elmo_hf.tasks import AnyData, AnyTask
from elmo_hf.tasks.interface import UnfitHeadError
from elmo_hf_settings.finetuning import Finetuning

from .word_vectors import read_word_vectors

CONTINUING_RATE = 1e-3  # a new head's rate would undo what a trained one knows
MIN_WORD_COUNT = 2  # rarer words train the vector of unknown words
MAX_WORDS = 50_000  # of the training text, in the head's table
ROW_SIZE, POOLER_ROW_SIZE = 50, 128  # of a table that no vectors are given for
RESIDUES = set("ABCDEFGHIJKLMNOPQRSTUVWXYZ*-.")

Start = tuple[ElmoTaskModel, ElmoTokenizer]


def starting_model(chosen: Mapping[str, object], output: Path) -> str | Path:
    """Find the model to build on. The bundled one brings its sentence encoder, if that serves."""
    name = str(chosen.get("model", Finetuning.model))
    is_its_output = name in NAMES and Path(name).resolve() == output.resolve()
    base = bundled_folder(name) if is_its_output else resolve(name)
    is_bundled = Path(base).resolve() == Path(BUNDLED_MODEL).resolve()
    is_a_new_encoder = chosen.get("task") == "similarity" and chosen.get("teacher")
    if is_bundled and _reads_a_pooler(chosen) and not is_a_new_encoder:
        return bundled_folder("sentences")
    return base


def _reads_a_pooler(options: Mapping[str, object]) -> bool:
    """Tell whether a run can use a trained pooler, which needs its own layers and its own words."""
    return (
        options["head"] in WITH_A_POOLER
        and options.get("elmo", "mix") == "mix"
        and not options.get("word_vectors")
        and not (options.get("unfreeze") and options["head"] != "pooler")
    )


def settings_of_its_head(
    task: AnyTask, base: str | Path, chosen: Mapping[str, object], data: AnyData
) -> dict[str, object] | None:
    """Return the settings of the model's head, or None if training cannot go on from that head."""
    config = load_config(base)
    if config.task is None or (config.task == "similarity" and task.name != config.task):
        return None  # other tasks build on a sentence encoder as on any ELMo
    kept = {
        "head": config.head,
        "elmo": _layers_used(config),
        "lstm_size": config.task_lstm_size,
        "word_vectors": None,
    }
    try:
        if config.task != task.name:
            raise UnfitHeadError(f"its task is {config.task}")
        if chosen.get("teacher") and not task.goes_on_with_a_teacher:
            raise UnfitHeadError("a teacher's vectors have other directions than its own")
        changed = [key for key, value in kept.items() if chosen.get(key, value) != value]
        if changed:
            raise UnfitHeadError(f"--{changed[0].replace('_', '-')} asks for another")
        task.configure(data, config)
    except UnfitHeadError as error:
        warnings.warn(f"starting a new head, and not from that of {base}: {error}", stacklevel=3)
        return None
    known = {*config.label_names, *map(as_iob2, config.label_names)}
    added = [label for label in data.labels if label not in known]
    more = f", with the new labels {', '.join(added)}" if added else ""
    print(printable(f"Going on from the head of {base}{more}."), file=sys.stderr)
    rate = task.entry.learning_rate if added else CONTINUING_RATE
    epochs = task.entry.epochs if task.forgets_in_extra_epochs and not added else None
    return {**kept, "dropout": config.classifier_dropout, "learning_rate": rate, "epochs": epochs}


def _layers_used(config: ElmoConfig) -> str:
    if config.task == "similarity":
        return {0: "none", 1: "top"}.get(config.pooler_layers, "mix")
    if config.mix_top_only:
        return "top"
    return "mix" if config.use_elmo else "none"


def word_style_of(data: AnyData, trained: str | Path | None) -> str:
    """Choose how the model will split raw text: as the data's source did, or as it did before."""
    usual = ElmoTokenizer.from_pretrained(trained).word_style if trained else "plain"
    given = [x for x in data.examples if data.is_split and x.raw is None]
    return style_for([word for example in given for word in _strings(example.input)], usual)


def with_its_head(
    task: AnyTask, recipe: Finetuning, base: str | Path, data: AnyData, train: AnyData
) -> Start:
    trained, tokenizer = load_model(task.predictor.model_class, base)
    trained.set_gain(1)
    options = _training_options(recipe) | task.configure(data, trained.config)
    options["language"] = recipe.language or trained.config.language or language_of(base)
    model = task.predictor.model_class(ElmoConfig.from_dict(trained.config.to_dict() | options))
    shapes = {name: weight.shape for name, weight in model.state_dict().items()}
    fitting = {name: x for name, x in trained.state_dict().items() if shapes.get(name) == x.shape}
    model.load_state_dict(fitting, strict=False)
    task.start(model, train, trained)
    return model, tokenizer


def with_a_new_head(
    task: AnyTask, recipe: Finetuning, base: str | Path, data: AnyData, train: AnyData
) -> Start:
    encoder, tokenizer = load_model(ElmoModel, base)
    rule = "refuse" if tokenizer.unspaced_scripts == "refuse" else "split"
    split = tokenizer.split
    if data.is_split:
        given = [word for x in data.examples for word in _strings(x.input)]
        rule = rule_for(given)
        if set(given) <= RESIDUES:
            split = "characters"
    task_tokenizer = partial(
        ElmoTokenizer.from_pretrained,
        tokenizer.name_or_path,
        # Only a table of words needs the vocabulary, since a task has no softmax.
        vocabulary=tokenizer.vocabulary if encoder.config.word_embedding_size else None,
        split=split,
        unspaced_scripts=rule,
        lowercase_features=True,
        feature_characters=[],
        feature_bytes=False,
    )
    values = encoder.config.to_dict() | NO_HEAD | _training_options(recipe)
    values |= task.configure(data, None)
    values |= {
        "task": task.name,
        "head": recipe.head,
        "head_gain": 1,
        "mix_gain": 1,
        "use_elmo": recipe.elmo != "none",
        "mix_top_only": recipe.elmo == "top",
        "task_lstm_size": recipe.lstm_size,
        "language": recipe.language or _language(data, base),
    }
    if encoder.pooler and recipe.head != "pooler" and _reads_a_pooler(asdict(recipe)):
        model = task.predictor.model_class(ElmoConfig.from_dict(values))
        tokenizer = task_tokenizer()
    else:
        encoder.drop_pooler()
        config = ElmoConfig.from_dict(values | NO_POOLER)
        words, vectors = _word_table(task, recipe, data, task_tokenizer(feature_words=[]), config)
        model = _with_a_table(task, config, len(words), vectors)
        tokenizer = task_tokenizer(feature_words=words)
    for name, module in encoder.named_children():
        model.elmo.get_submodule(name).load_state_dict(module.state_dict())
    task.start(model, train, None)
    return model, tokenizer


def _with_a_table(
    task: AnyTask, config: ElmoConfig, words: int, vectors: np.ndarray
) -> ElmoTaskModel:
    """Make a model with a table of so many words, which begins with the given vectors."""
    rows, given_size = FIRST_FEATURE + words, vectors.shape[1] if len(vectors) else None
    if config.head == "pooler":
        top = 1 if config.mix_top_only else config.num_hidden_layers + 1
        config.pooler_layers = top if config.use_elmo else 0
        config.pooler_vocab_size, config.pooler_size = rows, given_size or POOLER_ROW_SIZE
        config.use_elmo, path = True, "words.weight"  # its pooler is a part of ELMo
    else:
        config.word_feature_vocab_size = rows if words else 0
        config.word_feature_size = given_size or ROW_SIZE
        path = "features.words.layer.weight"
    model = task.predictor.model_class(config)
    if len(vectors):
        table = model.head.get_parameter(path)
        table.data[FIRST_FEATURE : FIRST_FEATURE + len(vectors)] = torch.from_numpy(vectors)
    return model


def _training_options(recipe: Finetuning) -> dict[str, object]:
    dropout = LINEAR.classifier_dropout if recipe.head == "linear" else recipe.dropout
    return {"freeze_bilm": not recipe.unfreeze, "classifier_dropout": dropout}


def _word_table(
    task: AnyTask, recipe: Finetuning, data: AnyData, tokenizer: ElmoTokenizer, config: ElmoConfig
) -> tuple[list[str], np.ndarray]:
    """Return the words of the head's table, and the given vectors of the first of them."""
    if data.word_vectors:
        return list(data.word_vectors), np.array([*data.word_vectors.values()])
    items = task.encode(data.examples, tokenizer, config)
    texts = {id(words): words for item in items for words in item.texts}  # items may share a text
    counts = Counter(word.lower() for words in texts.values() for word in words)
    vectors = read_word_vectors(recipe.word_vectors, counts) if recipe.word_vectors else {}
    common = [word for word, count in counts.most_common(MAX_WORDS) if count >= MIN_WORD_COUNT]
    words = [*vectors] if recipe.head == "linear" else [*vectors, *common]
    return list(dict.fromkeys(words)), np.array([*vectors.values()])


def _language(data: AnyData, base: str | Path) -> str | None:
    """Detect the training text's language. If there is too little text, take the model's."""
    texts = (" ".join(_strings(example.input)) for example in data.examples)
    return detect_language(texts) or load_config(base).language or language_of(base)


def _strings(texts: object) -> Iterator[str]:
    """Yield the words or texts in an example's input, however they are nested."""
    if isinstance(texts, str):
        yield texts
    elif isinstance(texts, list | tuple):
        for part in texts:
            yield from _strings(part)

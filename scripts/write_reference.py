"""Write docs/reference.md from the docstrings of the public names."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable
from dataclasses import is_dataclass
from pathlib import Path
from typing import get_args, get_type_hints

import elmo_hf
from elmo_hf.conversion import convert
from elmo_hf.jobs.analysis.analyser import Analyser
from elmo_hf.jobs.analysis.result import Analysis
from elmo_hf.jobs.embedding.embedder import Embedder, Embedding
from elmo_hf.jobs.reading import LabelledData
from elmo_hf.jobs.scoring.job import TextScore
from elmo_hf.jobs.scoring.likeliest import LikeliestWords
from elmo_hf.jobs.scoring.scores import Score
from elmo_hf.jobs.verification import Comparison, Verification
from elmo_hf.tasks.predictor import Predictor
from elmo_hf.tasks.tagging.data import LabelledFile
from elmo_hf.tasks.texts.data import LabelledTexts
from elmo_hf_settings.tasks import TASKS, TaskEntry

Documented = Callable[..., object]  # a function or a class

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
MODELS = [x for x in elmo_hf.__all__ if re.match("Elmo(?!ForPreTraining)", x)]


def task_section(task: TaskEntry) -> list[Documented]:
    """List a task's loader, its predictor, and the classes of its results."""
    loader = getattr(elmo_hf, task.loader)
    predictor = get_type_hints(loader)["return"]
    return [loader, predictor, *result_classes(get_type_hints(predictor._run)["return"])]


def result_classes(annotation: object) -> list[Documented]:
    """List the dataclasses in an annotation, and in their fields, that have a docstring."""
    if not (isinstance(annotation, type) and is_dataclass(annotation)):
        return [found for inner in get_args(annotation) for found in result_classes(inner)]
    inner = [x for hint in get_type_hints(annotation).values() for x in result_classes(hint)]
    [tree] = ast.parse(inspect.getsource(annotation)).body
    return list(dict.fromkeys([annotation, *inner] if ast.get_docstring(tree) else inner))


SECTIONS: dict[str, list[Documented]] = {
    "Transformers classes": [getattr(elmo_hf, name) for name in MODELS],
    "Embedding": [elmo_hf.load, Embedder, Embedding, elmo_hf.embed_file, elmo_hf.usages],
    "Models and engines": [
        elmo_hf.download,
        elmo_hf.verify,
        Verification,
        Comparison,
        convert,
        elmo_hf.export,
        elmo_hf.migrate_adapter,
        elmo_hf.set_engine,
        elmo_hf.describe_environment,
    ],
    **{f"The {task.noun}": task_section(task) for task in TASKS.values()},
    "Every task": [Predictor.predict, elmo_hf.predict_file],
    "Several tasks at once": [
        elmo_hf.analyse,
        elmo_hf.analyse_file,
        elmo_hf.load_analyser,
        Analyser,
        Analysis,
    ],
    "Labelled data": [
        elmo_hf.read,
        LabelledData,
        elmo_hf.read_labelled,
        LabelledFile,
        elmo_hf.read_texts,
        LabelledTexts,
    ],
    "Fine-tuning": [elmo_hf.finetune, elmo_hf.evaluate, elmo_hf.create_optimizer],
    "Language models": [
        elmo_hf.pretrain,
        elmo_hf.score,
        elmo_hf.score_file,
        TextScore,
        Score,
        elmo_hf.likeliest_words,
        LikeliestWords,
    ],
}
HEAD = """# Reference

`python scripts/write_reference.py` makes this page from the docstrings, and the tests run its
examples. `elmo_hf.compat` has AllenNLP's interface: see [converting.md](converting.md#old-scripts).
"""


def page() -> str:
    parts = [HEAD.strip(), markdown(elmo_hf.__doc__ or "")]
    for title, items in SECTIONS.items():
        parts += [f"## {title}", *(part for item in items for part in describe(item))]
    return "\n\n".join(parts) + "\n"


def describe(item: Documented) -> list[str]:
    parts = [f"### `{item.__name__}`"]
    if inspect.isfunction(item):
        parts.append(f"`{call(item, item.__name__)}`")
    parts.append(markdown(item.__doc__))
    for name in own_methods(item) if inspect.isclass(item) else []:
        member, title = vars(item)[name], f"{item.__name__}.{name}"
        parts += [f"**`{title if isinstance(member, property) else call(member, title)}`**"]
        parts += [markdown(member.__doc__)]
    return parts


def own_methods(cls: type) -> list[str]:
    """List the public methods that have a docstring in the class's own source."""
    [tree] = ast.parse(inspect.getsource(cls)).body
    found = (x for x in tree.body if isinstance(x, ast.FunctionDef) and ast.get_docstring(x))
    return [x.name for x in found if not x.name.startswith("_") or x.name == "__call__"]


def call(function: Documented, name: str) -> str:
    parameters = [x for x in inspect.signature(function).parameters.values() if x.name != "self"]
    shown = inspect.Signature([x.replace(annotation=x.empty) for x in parameters])
    return f"{name}{shown}".replace(repr(elmo_hf.BUNDLED_MODEL), "BUNDLED_MODEL")


def markdown(docstring: str) -> str:
    return "\n\n".join(map(paragraph, inspect.cleandoc(docstring).split("\n\n")))


def paragraph(text: str) -> str:
    title, _, body = text.partition("\n")
    if text.startswith(">>>"):
        return f"```pycon\n{text.replace('  # doctest: +SKIP', '')}\n```"
    if title in ("Args:", "Attributes:", "Options:"):
        return re.sub(r"^(\S+):", r"- `\1`:", textwrap.dedent(body), flags=re.MULTILINE)
    return f"**Returns:** {textwrap.dedent(body)}" if title == "Returns:" else text


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

"""Write docs/reference.md from the docstrings of the public names."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable
from pathlib import Path

import elmo_hf
from elmo_hf.conversion import convert
from elmo_hf.jobs.embedding.embedder import Embedder, Embedding
from elmo_hf.jobs.reading import LabelledData
from elmo_hf.jobs.scoring.job import TextScore
from elmo_hf.jobs.scoring.scores import Score
from elmo_hf.tasks.answering.predictor import Answer, Answerer
from elmo_hf.tasks.classification.data import LabelledTexts
from elmo_hf.tasks.classification.predictor import Classification, Classifier
from elmo_hf.tasks.coreference.predictor import ResolvedText, Resolver
from elmo_hf.tasks.predictor import Predictor
from elmo_hf.tasks.roles.predictor import Frame, FramedText, RoleLabeller
from elmo_hf.tasks.tagging.data import LabelledFile
from elmo_hf.tasks.tagging.entities import TaggedSentence, TaggedText
from elmo_hf.tasks.tagging.predictor import Tagger

Documented = Callable[..., object]  # a function or a class

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
MODELS = [x for x in elmo_hf.__all__ if re.match("Elmo(?!ForPreTraining)", x)]
SECTIONS: dict[str, list[Documented]] = {
    "Transformers classes": [getattr(elmo_hf, name) for name in MODELS],
    "Embedding": [elmo_hf.load, Embedder, Embedding, elmo_hf.embed_file, elmo_hf.usages],
    "Models and engines": [
        elmo_hf.download,
        convert,
        elmo_hf.export,
        elmo_hf.migrate_adapter,
        elmo_hf.set_engine,
        elmo_hf.describe_environment,
    ],
    "Tagging": [elmo_hf.load_tagger, Tagger, TaggedText, TaggedSentence],
    "Classifying": [elmo_hf.load_classifier, Classifier, Classification],
    "Answering questions": [elmo_hf.load_answerer, Answerer, Answer],
    "Semantic roles": [elmo_hf.load_role_labeller, RoleLabeller, FramedText, Frame],
    "Coreference": [elmo_hf.load_resolver, Resolver, ResolvedText],
    "Every task": [Predictor.predict, elmo_hf.predict_file],
    "Labelled data": [
        elmo_hf.read,
        LabelledData,
        elmo_hf.read_labelled,
        LabelledFile,
        elmo_hf.read_texts,
        LabelledTexts,
    ],
    "Fine-tuning": [elmo_hf.finetune, elmo_hf.evaluate, elmo_hf.create_optimizer],
    "Language models": [elmo_hf.pretrain, elmo_hf.score, elmo_hf.score_file, TextScore, Score],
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
    """The public ones that have a docstring in the class's own source."""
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

"""This module builds the demo, a Gradio page with an API that gives JSON.

In a Space, app.py is `from elmo_hf.demo import build; build().launch()`.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import wraps
from html import escape

import gradio as gr
import numpy as np

from elmo_hf_settings import MODEL, PRECISION
from elmo_hf_settings.reading import QUESTION_OPTIONS
from elmo_hf_settings.tasks import TASKS

from .io.results import Row
from .jobs.embedding.comparison import Use, compare
from .jobs.embedding.embedder import Embedder, load
from .model.label_schemes import marks_entities
from .published import resolve
from .runtime.loading import load_config
from .sharing.tables import TABLE_STYLE, row_table, uses_tables
from .tasks import task_named
from .tasks.predictor import Predictor
from .tasks.rendering import STYLE, as_html, message
from .tasks.result import Result
from .tasks.tagging.predictor import load_tagger

MAX_CHARACTERS = 20_000
MAX_USES = 30
WORD_LABELS = "Word labels"  # the tab of a tagger that marks no entities
TEXT = "Ada Lovelace lived in London. She never worked for the Royal Society."
SECOND_TEXT = "Lovelace had her home in London."
QUESTION = "Where did Ada Lovelace live?"
SENTENCES = "Let's play baseball\nThe children play football\nI saw a play yesterday"


@dataclass(frozen=True)
class _Senses(Result):
    uses: list[Use]
    cosines: np.ndarray  # (layers, uses, uses)

    def to_dict(self) -> dict[str, object]:
        return {"uses": [asdict(use) for use in self.uses], "cosines": self.cosines.tolist()}


@dataclass(frozen=True)
class _Similarity(Result):
    cosine: float

    def to_dict(self) -> dict[str, object]:
        return {"cosine": self.cosine}

    def table_row(self, row: Row) -> Row:
        return {"cosine": f"{self.cosine:.2f}, where 1 means the same and 0 means unrelated"}


def build(model: str = MODEL, tagger: str = MODEL, task_models: Sequence[str] = ()) -> gr.Blocks:
    """Build a page with a tab for each task that has a model, and one for the senses of a word.

    `tagger` and each of `task_models` get a tab. A task that has none of them uses its bundled
    model, if there is one, and so do parts of speech.
    """
    given = [load_tagger(tagger), *map(_load_any, task_models)]
    if not any(_title(predictor) == WORD_LABELS for predictor in given):
        given.append(load_tagger("pos"))
    with gr.Blocks(title="ELMo", analytics_enabled=False) as page:
        gr.Markdown("# ELMo")
        with gr.Tabs(overflow_behavior="wrap"):  # or a phone hides most of them in a menu
            _task_tabs(given)
            with gr.Tab("Word senses"):
                _senses_tab(load(model))
    return page


def _task_tabs(given: Sequence[Predictor]) -> None:
    titles = Counter[str]()
    for task in TASKS:
        predictors = [x for x in given if x.task == task] or _bundled(task)
        for number, predictor in enumerate(predictors, start=1):
            title = _title(predictor)
            titles[title] += 1
            with gr.Tab(_numbered(title, titles[title], " ")):
                _task_tab(predictor, number)


def _load_any(name: str) -> Predictor:
    task = load_config(resolve(name)).task
    if task is None:
        raise ValueError(f"{name} is for none of the tasks that the demo shows: {', '.join(TASKS)}")
    return task_named(task).predictor.load(name, device=None, precision=PRECISION)


def _bundled(task: str) -> list[Predictor]:
    if TASKS[task].bundled is None:
        return []
    return [task_named(task).predictor.load(MODEL, device=None, precision=PRECISION)]


def _title(predictor: Predictor) -> str:
    if predictor.task == "tagging" and not marks_entities(predictor.model.config.label_names):
        return WORD_LABELS
    return TASKS[predictor.task].form.title


def _numbered(name: str, number: int, separator: str) -> str:
    return name if number == 1 else f"{name}{separator}{number}"


def _task_tab(predictor: Predictor, number: int) -> None:
    """Fill the tab of a task's first model, or of a later one."""

    # The API names its arguments after those of these functions.
    def read(text: str) -> Result:
        return next(predictor.predict([text]))

    def read_pair(text: str, text_pair: str) -> Result:
        return next(predictor.predict([(text, text_pair)]))

    def ask(text: str, question: str) -> Result:
        return next(predictor.predict([text], question=question))

    def compare_texts(text: str, text_pair: str) -> Result:
        first, second = predictor.predict([text, text_pair])
        return _Similarity(float(first.vector @ second.vector))

    entry = TASKS[predictor.task]
    fields = [gr.Textbox(TEXT, label=entry.form.text, lines=4)]
    run: Callable[..., Result] = read
    endpoint = entry.command
    if any(option in entry.input_options for option in QUESTION_OPTIONS):
        run = ask
        fields.append(gr.Textbox(QUESTION, label="Question"))
    elif predictor.task == "similarity":  # whose vectors would tell a visitor nothing
        run, endpoint = compare_texts, "similarity"
        fields.append(gr.Textbox(SECOND_TEXT, label="Second text", lines=4))
    elif len(predictor.model.config.text_columns) == 2:
        run = read_pair
        fields.append(gr.Textbox(SECOND_TEXT, label="Second text", lines=4))
    _connect(fields, entry.form.button, _numbered(endpoint, number, "_"), run)


def _senses_tab(embedder: Embedder) -> None:
    def run(word: str, sentences: str) -> Result:
        word, lines = word.strip(), [line for line in sentences.splitlines() if line.strip()]
        return _Senses(*compare(embedder, word, lines, MAX_USES))

    fields = [
        gr.Textbox("play", label="Word"),
        gr.Textbox(SENTENCES, label="Sentences, one a line", lines=4),
    ]
    _connect(fields, "Compare", "compare", run)


def _connect(
    fields: list[gr.Textbox], button_text: str, api_name: str, run: Callable[..., Result]
) -> None:
    """Add a button that shows what `run` finds in the fields, and an endpoint that returns it."""

    def checked_run(texts: Sequence[str | None]) -> Result:
        for field, text in zip(fields, texts, strict=True):
            if not text or not text.strip():
                raise ValueError(f"The field {field.label!r} is empty. Type something in it.")
            if len(text) > MAX_CHARACTERS:
                raise ValueError(f"The demo takes {MAX_CHARACTERS:,} characters.")
        return run(*texts)

    def show(*texts: str) -> str:
        try:
            return _styled(_result_html(checked_run(texts)))
        except ValueError as error:  # which takes the place of the last result
            return _styled(message(str(error)))

    @wraps(run)
    def serve(*texts: str) -> Row:
        try:
            return checked_run(texts).to_dict()
        except ValueError as error:
            raise gr.Error(escape(str(error), quote=False), print_exception=False) from None

    button, output = gr.Button(button_text, variant="primary"), gr.HTML()
    shown = button.click(show, fields, output, api_visibility="private")
    failed = _styled(message("Something went wrong. The demo's terminal says what."))
    shown.failure(lambda: failed, None, output, api_visibility="private")
    gr.Button(visible=False).click(serve, fields, gr.JSON(visible=False), api_name=api_name)


def _result_html(result: Result) -> str:
    if isinstance(result, _Senses):
        return uses_tables(result.uses, result.cosines)
    if result.views():
        return "".join(as_html([("", result)], "labelled html"))
    return row_table(result.table_row(result.to_dict()))


def _styled(html: str) -> str:
    return f'{STYLE}{TABLE_STYLE}<div class="results">{html}</div>'

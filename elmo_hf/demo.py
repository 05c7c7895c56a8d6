"""This module builds the demo, a Gradio page.

In a Space, app.py is `from elmo_hf.demo import build; build().launch()`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape

import gradio as gr
from matplotlib.figure import Figure

from elmo_hf_settings import MODEL, PRECISION
from elmo_hf_settings.reading import QUESTION_OPTIONS
from elmo_hf_settings.tasks import TASKS

from .jobs.embedding.comparison import compare
from .jobs.embedding.embedder import load
from .published import resolve
from .runtime.loading import load_config
from .sharing.pictures import plot_uses
from .tasks import task_named
from .tasks.predictor import Predictor
from .tasks.rendering import STYLE, marked
from .tasks.tagging.predictor import load_tagger

MAX_CHARACTERS = 20_000
MAX_USES = 30
TEXT = "Ada Lovelace lived in London. She never worked for the Royal Society."
QUESTION = "Where did Ada Lovelace live?"
SENTENCES = "Let's play baseball\nThe children play football\nI saw a play yesterday"


def build(model: str = MODEL, tagger: str = MODEL, task_models: Sequence[str] = ()) -> gr.Blocks:
    """Build a page that tags text and compares the senses of a word.

    Each of `task_models`, such as one for answering, roles or coreference, gets a tab of its own.
    """
    with gr.Blocks(title="ELMo", analytics_enabled=False) as page:
        gr.Markdown("# ELMo")
        _task_tab(load_tagger(tagger))
        with gr.Tab("Word senses"):
            _senses_tab(model)
        for name in task_models:
            _task_tab(_load_any(name))
    return page


def _load_any(name: str) -> Predictor:
    task = load_config(resolve(name)).task
    shown = [entry.name for entry in TASKS.values() if entry.form]
    if task is None or task not in shown:
        raise ValueError(f"{name} is for none of the tasks that the demo shows: {', '.join(shown)}")
    return task_named(task).predictor.load(name, device=None, precision=PRECISION)


def _task_tab(predictor: Predictor) -> None:
    def show(text: str, question: str | None = None) -> str:
        with _showing_errors():
            [result] = predictor.predict([_short(text)], question=question and _short(question))
            html = "".join(marked(view, "labelled html") for view in result.views())
        return f'{STYLE}<div class="marked">{html}</div>'

    entry = TASKS[predictor.task]
    if entry.form is None:
        return
    with gr.Tab(entry.form.title):
        inputs = [gr.Textbox(TEXT, label=entry.form.text, lines=4)]
        if any(option in entry.input_options for option in QUESTION_OPTIONS):
            inputs.append(gr.Textbox(QUESTION, label="Question"))
        gr.Button(entry.form.button, variant="primary").click(show, inputs, gr.HTML())


def _senses_tab(name: str) -> None:
    embedder = load(name)

    def draw(word: str, text: str) -> Figure:
        with _showing_errors():
            sentences = [line for line in _short(text).splitlines() if line.strip()]
            return plot_uses(*compare(embedder, word.strip(), sentences, MAX_USES))

    word = gr.Textbox("play", label="Word")
    sentences = gr.Textbox(SENTENCES, label="Sentences, one a line", lines=4)
    button = gr.Button("Compare", variant="primary")
    button.click(draw, [word, sentences], gr.Plot(label="How alike its uses are", format="png"))


@contextmanager
def _showing_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise gr.Error(escape(str(error)), print_exception=False) from None


def _short(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"The demo takes {MAX_CHARACTERS:,} characters.")
    return text

"""A Gradio page. In a Space, app.py is `from elmo_hf.demo import build; build().launch()`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape

import gradio as gr
from matplotlib.figure import Figure

from elmo_hf_settings.reading import ReadOptions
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


def build(
    model: str = "bundled", tagger: str = "bundled", task_models: Sequence[str] = ()
) -> gr.Blocks:
    """`task_models` each get a tab, such as one for answering, roles or coreference."""
    with gr.Blocks(title="ELMo", analytics_enabled=False) as page:
        gr.Markdown("# ELMo")
        _task_tab(load_tagger(tagger))
        with gr.Tab("Word senses"):
            _senses(model)
        for name in task_models:
            _task_tab(_load_any(name))
    return page


def _load_any(name: str) -> Predictor:
    task = load_config(resolve(name)).task
    shown = [x for x in TASKS if task_named(x).predictor.form]
    if task is None or task not in shown:
        raise ValueError(f"{name} is for none of the tasks that the demo shows: {', '.join(shown)}")
    return task_named(task).predictor.load(name, device=None, precision="fp32")


def _task_tab(predictor: Predictor) -> None:
    def show(text: str, question: str | None = None) -> str:
        with _showing_errors():
            reading = ReadOptions(question=question and _short(question))
            results = predictor.predict([{"text": _short(text)}], reading)
            views = (view for result in results for view in result.views)
            html = "".join(marked(view, "labelled html") for view in views)
        return f'{STYLE}<div class="marked">{html}</div>'

    form = predictor.form
    if form is not None:
        with gr.Tab(form.title):
            inputs = [gr.Textbox(TEXT, label=form.text, lines=4)]
            if form.asks:
                inputs.append(gr.Textbox(QUESTION, label="Question"))
            gr.Button(form.button, variant="primary").click(show, inputs, gr.HTML())


def _senses(name: str) -> None:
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

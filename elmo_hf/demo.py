"""A Gradio page. In a Space, app.py is `from elmo_hf.demo import build; build().launch()`."""

from html import escape
from typing import Any

import gradio as gr

from .embedding.comparison import compare
from .embedding.embedder import load
from .sharing.pictures import plot_uses
from .tagging.formats import pieces
from .tagging.sentences import passages
from .tagging.tagger import load_tagger

MAX_CHARACTERS = 20_000
MAX_USES = 30
TEXT = "Ada Lovelace lived in London. She never worked for the Royal Society."
SENTENCES = "Let's play baseball\nThe children play football\nI saw a play yesterday"


def build(model: str = "bundled", tagger: str = "bundled") -> gr.Blocks:
    with gr.Blocks(title="ELMo", analytics_enabled=False) as page:
        gr.Markdown("# ELMo")
        with gr.Tab("Entities"):
            _entities(tagger)
        with gr.Tab("Word senses"):
            _senses(model)
    return page


def _entities(name: str) -> None:
    tagger = load_tagger(name)

    def tag(text: str) -> list[tuple[str, str | None]]:
        tagged = tagger.tag(passages(_short(text).splitlines(keepends=True)))
        return [piece for passage in tagged for piece in pieces(passage) if piece[0]]

    text = gr.Textbox(TEXT, label="Text", lines=4)
    gr.Button("Tag", variant="primary").click(tag, text, gr.HighlightedText(label="Entities"))


def _senses(name: str) -> None:
    embedder = load(name)

    def draw(word: str, text: str) -> Any:
        try:
            sentences = [line for line in _short(text).splitlines() if line.strip()]
            return plot_uses(*compare(embedder, word.strip(), sentences, MAX_USES))
        except ValueError as error:
            raise gr.Error(escape(str(error)), print_exception=False) from None

    word = gr.Textbox("play", label="Word")
    sentences = gr.Textbox(SENTENCES, label="Sentences, one a line", lines=4)
    button = gr.Button("Compare", variant="primary")
    button.click(draw, [word, sentences], gr.Plot(label="How alike its uses are", format="png"))


def _short(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise gr.Error(f"The demo takes {MAX_CHARACTERS:,} characters.", print_exception=False)
    return text

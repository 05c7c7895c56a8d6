"""Serve a page to try the tasks and compare a word's senses."""

from argparse import ArgumentParser, Namespace
from importlib.util import find_spec

from elmo_hf_settings import MODEL
from elmo_hf_settings.options import WHOLE

from .options import parser_for


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--model",
        default=MODEL,
        metavar="M",
        help="for word senses (default: %(default)s)",
    )
    add("--tagger", default=MODEL, metavar="M", help="for entities (default: %(default)s)")
    what = "a model of any task, which gets a tab; may be given several times"
    add("--task-model", action="append", default=[], metavar="M", help=what)
    add("--host", default="127.0.0.1", help="default: 127.0.0.1, which serves this machine alone")
    add("--port", type=parser_for(WHOLE), help="default: the first that is free, from 7860")


def run(arguments: Namespace) -> None:
    if not find_spec("gradio"):
        raise ValueError('the demo needs Gradio: pip install "elmo-hf[demo]"')
    from elmo_hf.demo import build

    page = build(arguments.model, arguments.tagger, arguments.task_model)
    page.launch(server_name=arguments.host, server_port=arguments.port, share=False)

"""Serve a page that tags text and compares a word's senses."""

from argparse import ArgumentParser, Namespace
from importlib.util import find_spec

from .options import reader, settings


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--model",
        default=settings.MODEL,
        metavar="M",
        help="for word senses (default: %(default)s)",
    )
    add("--tagger", default=settings.MODEL, metavar="M", help="for entities (default: %(default)s)")
    add("--host", default="127.0.0.1", help="default: 127.0.0.1, which serves this machine alone")
    add("--port", type=reader(settings.WHOLE), help="default: the first that is free, from 7860")


def run(arguments: Namespace) -> None:
    if not find_spec("gradio"):
        raise ValueError('the demo needs Gradio: pip install "elmo-hf[demo]"')
    from elmo_hf.demo import build

    page = build(arguments.model, arguments.tagger)
    page.launch(server_name=arguments.host, server_port=arguments.port, share=False)

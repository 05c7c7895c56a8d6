"""Score the model of any task on labelled data."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from elmo_hf_settings.reading import SCORING_OPTIONS

from .common import add_model
from .options import add_options, keywords


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("test", nargs="+", type=Path, metavar="TEST", help="labelled files, as for finetune")
    add_model(parser, "trained model")
    add("--json", action="store_true", help="print JSON, with scores from 0 to 1")
    add("--errors", type=Path, metavar="FILE", help="write each error to a .jsonl, .csv or .tsv")
    add_options(parser, *SCORING_OPTIONS)


def run(arguments: Namespace) -> None:
    from elmo_hf.io.text import to_json
    from elmo_hf.jobs.evaluation import evaluate, report

    scores = evaluate(
        arguments.test,
        arguments.model,
        device=arguments.device,
        precision=arguments.precision,
        errors=arguments.errors,
        **keywords(arguments, *SCORING_OPTIONS),
    )
    print(to_json(scores) if arguments.json else "\n".join(report(scores)))

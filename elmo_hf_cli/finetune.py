"""Train a model on labelled data: a tagger, a classifier, or one for another task."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from elmo_hf_settings.finetuning import RECIPE_OPTIONS, RUN_OPTIONS, UNLABELLED
from elmo_hf_settings.reading import SCORING_OPTIONS

from .common import add_push, end_process_group, push
from .options import add_options, keywords

OPTIONS = RECIPE_OPTIONS + RUN_OPTIONS + SCORING_OPTIONS


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    train = "train on these labelled files, or on a folder; with a --teacher they are optional"
    add("train", nargs="*", type=Path, metavar="TRAIN", help=train)
    dev = "score each epoch on this file; by default a tenth of TRAIN is held out for that"
    add("--dev", type=Path, metavar="DEV", help=dev)
    output = "save the model and its checkpoints in this folder"
    add("--output", required=True, type=Path, metavar="DIR", help=output)
    add_options(parser, *OPTIONS)
    add("--unlabelled", nargs="+", type=Path, metavar="FILE", help=UNLABELLED)
    add_push(parser)


def run(arguments: Namespace) -> None:
    from elmo_hf import finetune

    record = finetune(
        arguments.train,
        arguments.dev,
        arguments.output,
        unlabelled=arguments.unlabelled,
        **keywords(arguments, *OPTIONS),
    )
    if not end_process_group():
        return
    if weights := record["layer_weights"]:
        listed = ", ".join(f"{weight:.3f}" for weight in weights)
        print(f"Layer weights: {listed}; gamma {record['gamma']:.3f}")
    summary = ""
    if "measure" in record:  # a run that was finished in format 1 has none
        low, high = (100 * bound for bound in record["interval"])
        summary = (
            f": dev {record['measure_name']} {100 * record[record['measure']]:.1f} "
            f"(95% interval {low:.1f} to {high:.1f}), at epoch {record['epoch']}"
        )
        if not record["dev_chose_the_epoch"]:
            summary += ", the last, since the development set is too small to choose by"
    print(f"Saved {arguments.output}{summary}")
    if "agreement" in record:
        print(_describe_agreement(**record["agreement"]))
    push(arguments, arguments.output)


def _describe_agreement(score: float | None, measure: str, support: int) -> str:
    subject = "Agreement with the old model on the old labels"
    if score is None:
        return f"{subject}: unknown, since these texts have none; --unlabelled would add some"
    return f"{subject}: {measure} {100 * score:.1f}, over {support:,} of its answers on these texts"

"""Train a tagger on a labelled file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .common import (
    add_columns,
    add_push,
    fraction,
    given,
    labelled,
    number,
    positive,
    push,
    seed,
    whole,
)


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("train", metavar="TRAIN", help="CoNLL, Universal NER, CoNLL-U, CSV or JSON lines")
    add("--dev", required=True, metavar="DEV", help="labelled text that chooses the best epoch")
    add("--output", required=True, type=Path, metavar="DIR", help="for the tagger and checkpoints")
    add("--model", metavar="M", help="the ELMo to build on (default: the bundled model)")
    add("--resume", action="store_true", help="continue from the last epoch in DIR")
    add("--head", choices=["crf", "linear"], help="default: crf, the paper's BiLSTM-CRF")
    add("--elmo", choices=["mix", "top", "none"], help="the layers to use (default: mix)")
    add("--word-vectors", metavar="FILE", help="start the word features from these, as in GloVe")
    add("--lstm-size", type=whole, metavar="N", help="units in each direction (default: 100)")
    add("--epochs", type=whole, metavar="N", help="at most (default: 10; more for a small file)")
    add("--patience", type=whole, metavar="N", help="epochs without a better F1 (default: 5)")
    add("--batch-size", type=whole, metavar="N", help="sentences (default: 32)")
    add("--learning-rate", type=positive, metavar="RATE", help="default: 6e-3")
    add("--dropout", type=fraction, metavar="P", help="default: 0.3")
    add("--unfreeze", action="store_true", default=None, help="train the biLM too")
    add("--bilm-learning-rate", type=positive, metavar="RATE", help="if unfrozen (default: 5e-5)")
    megabytes = number(float, lambda x: x >= 0, "a number from 0")
    add(
        "--cache-mb", type=megabytes, default=2048, metavar="N", help="memory for the biLM's layers"
    )
    add("--seed", type=seed, metavar="N")
    add_columns(parser)
    add_push(parser)


def run(arguments: Namespace) -> None:
    from elmo_hf.tagging.finetune import finetune
    from elmo_hf.tagging.start import Recipe

    train, dev = labelled(arguments, arguments.train), labelled(arguments, arguments.dev)
    if not arguments.allow_unknown_labels:
        dev.require_known(train.label_names(), train.name)
    output, settings = arguments.output, given(arguments, Recipe)
    record = finetune(
        train, dev, output, settings, resume=arguments.resume, cache_mb=arguments.cache_mb
    )
    if weights := record["layer_weights"]:
        listed = ", ".join(f"{weight:.3f}" for weight in weights)
        print(f"Layer weights: {listed}; gamma {record['gamma']:.3f}")
    epoch = record["f1_by_epoch"].index(record["f1"]) + 1
    print(f"Saved {output}: dev F1 {100 * record['f1']:.1f}, at epoch {epoch}")
    push(arguments, output)

"""Train a bundled model by its recipe, and put it in the package. A stopped run goes on."""

import argparse
from pathlib import Path

from bundle_model import bundle
from task_recipes import RECIPES, train_with_any_teacher

from elmo_hf.runtime.bundles import TASK_MODELS
from elmo_hf.runtime.loading import load_config
from elmo_hf.tasks import task_named


def bundle_task(name: str, folder: Path) -> None:
    predictor = task_named(str(load_config(folder).task)).predictor.load(folder, "cpu", "fp32")
    predictor.model.set_gain(1)  # divided by a gain, small weights would lose digits in fp16
    if name != "answerer":  # so that `analyse` finds the same words for all its tasks
        predictor.tokenizer.set_word_style("treebank")
    bundle(predictor.model, predictor.tokenizer, TASK_MODELS[name])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=RECIPES)
    parser.add_argument("data", type=Path, help="the folder of all the data sets")
    parser.add_argument("work", type=Path, help="a folder for the word vectors and the runs")
    arguments = parser.parse_args()
    folder = train_with_any_teacher(arguments.name, arguments.data, arguments.work)
    bundle_task(arguments.name, folder)


if __name__ == "__main__":
    main()

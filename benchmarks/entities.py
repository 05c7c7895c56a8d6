"""Does ELMo help a tagger? Measure the test F1 of `finetune`'s defaults, over several seeds.

Finished runs are kept in the work folder, and stopped ones resume.
"""

import argparse
import json
import statistics
from pathlib import Path

from environments import HERE

from elmo_hf import finetune, load_tagger, read_labelled
from elmo_hf.tasks.spans import agreement

SETS = {  # the files, the share of training sentences as one in so many, and the variants
    "ewt": ("uner-ewt/{}.iob2", 1, ["mix", "none", "top"]),
    "ewt-10%": ("uner-ewt/{}.iob2", 10, ["mix", "none", "top"]),
    "wnut17": ("wnut17/{}.conll", 1, ["mix", "none"]),
}


def run(data: Path, name: str, elmo: str, seed: int, work: Path) -> dict:
    pattern, every, _ = SETS[name]
    folder = work / f"{name}-{elmo}-{seed}"
    if not (result := folder / "result.json").exists():
        train, dev, test = (
            read_labelled(data / pattern.format(x)) for x in ("train", "dev", "test")
        )
        part = slice(seed % every, None, every)
        rows = list(train)[part]
        record = finetune(rows, dev, folder, elmo=elmo, seed=seed, resume=True)
        record["test"] = agreement(test.labels, load_tagger(folder).label(test.words))["f1"]
        result.write_text(json.dumps(record))
    return json.loads(result.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds uner-ewt and wnut17")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--elmo", nargs="+", choices=["mix", "none", "top"], help="some variants")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--work", type=Path, default=HERE / ".work" / "entities")
    arguments = parser.parse_args()
    for name in arguments.sets:
        for elmo in arguments.elmo or SETS[name][2]:
            runs = [run(arguments.data, name, elmo, x, arguments.work) for x in arguments.seeds]
            scores = [100 * run["test"] for run in runs]
            weights = zip(*(run["layer_weights"] for run in runs), strict=True)
            print(
                f"{name}, {elmo}: test F1 {statistics.mean(scores):.1f}",
                f"({', '.join(f'{score:.1f}' for score in scores)}),",
                f"dev F1 {100 * statistics.mean(run['f1'] for run in runs):.1f},",
                f"layer weights {[round(statistics.mean(layer), 2) for layer in weights]}",
                flush=True,
            )


if __name__ == "__main__":
    main()

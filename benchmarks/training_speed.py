"""Compare the speed of `elmo-hf pretrain` with bilm-tf's own trainer, on one architecture."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import torch
from environments import add_interpreters, run_peer
from workload import read_sentences

from elmo_hf import ElmoConfig, ElmoTokenizer
from elmo_hf.jobs.pretraining.sizes import SIZES
from elmo_hf.jobs.pretraining.vocabulary import build_vocabulary
from elmo_hf.model.softmax import log_uniform

SENTENCES = 40_000
BATCH_WORDS = 128 * 20  # bilm-tf's rows times its unrolled steps


def bilm_tf_options(size: str, vocab_size: int, timed_words: int) -> dict[str, object]:
    config = ElmoConfig(**SIZES[size].architecture)
    # bilm-tf counts distinct negatives and we count draws: give it as many as our draws yield.
    missed = (1 - log_uniform(torch.arange(vocab_size), vocab_size)) ** SIZES[size].num_sampled
    return {
        "bidirectional": True,
        "char_cnn": {
            "activation": config.activation,
            "embedding": {"dim": config.char_embedding_size},
            "filters": config.filters,
            "max_characters_per_token": config.max_characters_per_token,
            "n_characters": 261,
            "n_highway": config.num_highway_layers,
        },
        "lstm": {
            "dim": config.cell_size,
            "projection_dim": config.projection_size,
            "n_layers": config.num_hidden_layers,
            "cell_clip": config.cell_clip,
            "proj_clip": config.projection_clip,
            "use_skip_connections": config.skip_connections,
        },
        "dropout": 0.0,
        "all_clip_norm_val": 10.0,
        "n_epochs": 1,
        "n_train_tokens": 10**9,
        "batch_size": 128,
        "unroll_steps": BATCH_WORDS // 128,
        "n_tokens_vocab": vocab_size,
        "n_negative_samples_batch": int((1 - missed).sum()),
        "timed_words": timed_words,
    }


def time_ours(folder: Path, size: str, epochs: float, processes: int) -> float:
    output = folder / f"ours-{processes}"
    launcher = ["-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={processes}"]
    command = [
        sys.executable,
        *(launcher if processes > 1 else []),
        "-m",
        "elmo_hf_cli",
        "pretrain",
    ]
    command += [f"{folder}/train.txt", "--pretokenized", f"--output={output}", f"--size={size}"]
    command += [f"--epochs={epochs}", f"--batch-words={BATCH_WORDS}", "--dropout=0"]
    subprocess.run(command, check=True, capture_output=True)
    return float(json.loads((output / "pretraining.json").read_text())["words_per_second"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help=f"raw text; its first {SENTENCES:,} sentences are used")
    parser.add_argument("--size", choices=SIZES, default="tiny")
    parser.add_argument("--words", type=int, default=100_000, help="words to time in each run")
    add_interpreters(parser)
    arguments = parser.parse_args()

    tokenizer = ElmoTokenizer()
    sentences = islice(read_sentences([arguments.corpus]), SENTENCES)
    lines = [" ".join(tokenizer.tokenize(sentence)) for sentence in sentences]
    vocabulary = build_vocabulary(lines, SIZES[arguments.size].vocab_size, tokenizer=None)
    epochs = arguments.words / sum(len(line.split()) for line in lines)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "train.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
        (folder / "vocab.txt").write_text("\n".join(vocabulary) + "\n", encoding="utf-8")
        options = bilm_tf_options(arguments.size, len(vocabulary), arguments.words)
        (folder / "options.json").write_text(json.dumps(options))

        peer = float(run_peer("bilm-tf", arguments, "bilm_tf_train.py", folder))
        print(f"bilm-tf: {peer:,.0f} words/s")
        for processes in sorted({1, os.cpu_count() or 1}):
            ours = time_ours(folder, arguments.size, epochs, processes)
            print(f"elmo-hf, {processes} process(es): {ours:,.0f} words/s, {ours / peer:.2f}x")


if __name__ == "__main__":
    main()

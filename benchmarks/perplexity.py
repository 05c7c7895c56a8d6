"""Compare held-out perplexity with a Kneser-Ney 5-gram's, and a zero state with a warm one."""

import argparse
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from workload import read_sentences

from elmo_hf import BUNDLED_MODEL, ElmoForLanguageModeling, ElmoTokenizer
from elmo_hf.jobs.scoring.scores import predict_words
from elmo_hf.runtime.loading import load_model

WARM_UP_SENTENCES = 2
ROWS = 64


def perplexity(*log_probs: np.ndarray) -> float:
    return np.exp(-np.concatenate(log_probs).mean())


def as_ids(sentences: Iterable[str], tokenizer: ElmoTokenizer) -> Iterator[str]:
    """Write words as vocabulary indices, so that KenLM takes <UNK> for a word, as we do."""
    index = {word: str(i) for i, word in enumerate(tokenizer.vocabulary or [])}
    split = tokenizer.backend_tokenizer.pre_tokenizer.pre_tokenize_str
    for sentence in sentences:
        yield " ".join(index.get(word, index["<UNK>"]) for word, _ in split(sentence)) + "\n"


def kneser_ney(corpus: list[str], test: list[str], tokenizer: ElmoTokenizer, bin: Path) -> float:
    """Return the perplexity of KenLM's unpruned, interpolated, modified Kneser-Ney 5-gram."""
    with tempfile.TemporaryDirectory() as folder:
        text, arpa = Path(folder, "train.txt"), Path(folder, "model.arpa")
        with text.open("w") as file:
            file.writelines(as_ids(read_sentences(corpus), tokenizer))
        # Without the fallback, a closed vocabulary has too few rare words to set its discounts.
        options = ["--order=5", "--memory=4G", "--discount_fallback", f"--temp_prefix={folder}/"]
        subprocess.run([bin / "lmplz", *options, f"--text={text}", f"--arpa={arpa}"], check=True)
        lines = "".join(as_ids(test, tokenizer))
        report = subprocess.check_output([bin / "query", arpa], input=lines, text=True)
    return float(re.findall(r"Perplexity including OOVs:\s+(\S+)", report)[0])


@torch.no_grad()
def warmed_up(model: ElmoForLanguageModeling, tokenizer: ElmoTokenizer, test: list[str]) -> float:
    """Return the perplexity when each sentence starts from the state that others have left."""

    def encode(rows: np.ndarray) -> dict[str, torch.Tensor]:
        batch = [test[row] for row in rows]
        return dict(tokenizer(batch, padding=True, return_labels=True, return_tensors="pt"))

    random, log_probs = np.random.default_rng(0), []
    others = [random.choice(len(test), ROWS) for _ in range(WARM_UP_SENTENCES)]
    state = None
    for rows in others:
        state = model(**encode(rows), state=state, output_state=True).state
    for rows in np.split(np.arange(len(test)), range(ROWS, len(test), ROWS)):
        inputs = encode(rows)
        output = model(**inputs, state=state._make(part[:, :, : len(rows)] for part in state))
        for steps, words in zip(output.log_probs, inputs["attention_mask"].sum(1), strict=True):
            log_probs.append(steps[: words + 1].flatten().numpy())
    return perplexity(*log_probs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", help="held-out text")
    parser.add_argument("--model", default=BUNDLED_MODEL)
    parser.add_argument("--train", nargs="+", help="the 5-gram's text; without it, no 5-gram")
    parser.add_argument("--kenlm", type=Path, default=Path(), help="folder of lmplz and query")
    arguments = parser.parse_args()
    model, tokenizer = load_model(ElmoForLanguageModeling, arguments.model)
    test = list(read_sentences([arguments.test]))

    words = map(tokenizer.tokenize, test)  # to the 5-gram too, all unknown words are one
    scores = list(predict_words(model, tokenizer, words))
    forwards, backwards = [s.forward for s in scores], [s.backward for s in scores]
    forward = perplexity(*forwards)
    print(f"forward {forward:.1f}, backward {perplexity(*backwards):.1f}")
    print(f"both, from a zero state {perplexity(*forwards, *backwards):.1f}")
    print(f"both, from a warmed-up state {warmed_up(model, tokenizer, test):.1f}")
    if arguments.train:
        baseline = kneser_ney(arguments.train, test, tokenizer, arguments.kenlm)
        print(f"Kneser-Ney 5-gram {baseline:.1f}; our forward is {forward / baseline - 1:+.1%}")


if __name__ == "__main__":
    main()

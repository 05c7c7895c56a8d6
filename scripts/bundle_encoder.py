"""Train the bundled sentence encoder, and put it in the package. A stopped run goes on."""

import argparse
from pathlib import Path

from bundle_model import bundle
from sentence_text import training_sentences

from elmo_hf import finetune, load_encoder
from elmo_hf.io.atomic import staged

TEACHER = "sentence-transformers/all-MiniLM-L12-v2"
SENTENCES = 80_000
SETTINGS = {"epochs": 8, "batch_size": 128, "learning_rate": 5e-3, "cache_mb": 8000}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds corpus and the other sets")
    parser.add_argument("work", type=Path, help="a folder for the text and the run")
    arguments = parser.parse_args()
    text, student = arguments.work / "sentences.txt", arguments.work / "student"
    if not text.exists():
        lines = training_sentences(arguments.data)[:SENTENCES]
        with staged(text) as partial:
            partial.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    options = {"task": "similarity", "teacher": TEACHER, "unlabelled": text, **SETTINGS}
    finetune(None, None, student, resume=True, **options)
    encoder = load_encoder(student)
    bundle(encoder.model, encoder.tokenizer, "english-sentences")


if __name__ == "__main__":
    main()

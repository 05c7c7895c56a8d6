"""Label sentences with dslim/bert-base-NER, for the bundled tagger: label_news.py OUT CORPUS...

Sentences with a capital inside are drawn at random. MISC, which our guidelines lack, becomes O.
"""

import random
import sys
from itertools import islice
from pathlib import Path

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from elmo_hf import ElmoTokenizer
from elmo_hf.batching import windows
from elmo_hf.files.atomic import staged
from elmo_hf.files.text import read_lines
from elmo_hf.tagging.spans import to_iob2

TEACHER = "dslim/bert-base-NER"
SENTENCES, BATCH_SIZE = 12_000, 24


class Teacher:
    def __init__(self) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(TEACHER)
        self.model = AutoModelForTokenClassification.from_pretrained(TEACHER)

    @torch.no_grad()
    def label(self, sentences: list[list[str]]) -> list[list[str]]:
        """Each word gets the label of its first piece."""
        sizes = [len(x) for x in self.tokenizer(sentences, is_split_into_words=True).input_ids]
        order = sorted(range(len(sentences)), key=sizes.__getitem__)
        labels = [["O"] * len(words) for words in sentences]
        for start in range(0, len(order), BATCH_SIZE):
            indices = order[start : start + BATCH_SIZE]
            batch = [sentences[index] for index in indices]
            inputs = self.tokenizer(batch, is_split_into_words=True, padding=True)
            best = self.model(**inputs.convert_to_tensors("pt")).logits.argmax(2).tolist()
            for row, index in enumerate(indices):
                for word, found in reversed(
                    list(zip(inputs.word_ids(row), best[row], strict=True))
                ):
                    if word is not None:
                        labels[index][word] = self.model.config.id2label[found]
        return [to_iob2(["O" if "MISC" in x else x for x in row]) for row in labels]


def main() -> None:
    teacher, tokenizer, chance = Teacher(), ElmoTokenizer(), random.Random(0)
    lines = [x for path in sys.argv[2:] for x in read_lines(path)]
    chance.shuffle(lines)
    sentences = (tokenizer.tokenize(line) for line in lines)
    with_names = (words for words in sentences if any(word.istitle() for word in words[1:]))
    with staged(Path(sys.argv[1])) as partial, partial.open("w", encoding="utf-8") as file:
        for window in windows(islice(with_names, SENTENCES)):
            for words, labels in zip(window, teacher.label(window), strict=True):
                file.writelines(f"{w}\t{x}\n" for w, x in zip(words, labels, strict=True))
                file.write("\n")


if __name__ == "__main__":
    main()

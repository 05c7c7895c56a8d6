"""This runs the ELMo model in its folder, and turns each line of text into a line of JSON.

    python run.py < texts.txt

In Python, `Model().predict(text)` gives the same. README.md describes the graph.
"""

import hashlib
import json
import os
import re
import sys
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or onnxruntime reports to its maker

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

NOT_TEXT = re.compile("[\ud800-\udfff\ufdd0]")
NOT_UTF8 = re.compile("[\0\udc80-\udcff]")  # a NUL is a sign of UTF-16
LINE = re.compile(r"(?s).*?(?:\r\n|[\n\r\v\f\x85\u2028\u2029]|\Z)")
AFTER_A_BRACKET = re.compile(r"[.!?][)\]]\s+(?=[A-Z])")  # an end that sentencex misses

Word = tuple[str, tuple[int, int]]  # with its start and end in the text
Row = dict[str, object]


class Model:
    """A model may be called from several threads at once. Each call uses `threads` cores."""

    def __init__(self, folder: str | Path = Path(__file__).parent, threads: int = 1) -> None:
        self.settings = json.loads(Path(folder, "settings.json").read_bytes())
        self.labels = json.loads(Path(folder, "labels.json").read_bytes())
        self.tokenizer = Tokenizer.from_file(str(Path(folder, "tokenizer.json")))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(Path(folder, "model.onnx"), options)

    def predict(self, *texts: str) -> Row:
        """Return the result for one text, or for a pair if the model takes pairs."""
        if len(texts) not in self.settings["texts"]:
            is_for_pairs = self.settings["texts"] == [2]
            raise ValueError("give two texts, a tab apart" if is_for_pairs else "give one text")
        if self.settings["task"] == "tagging":
            return self.tag(texts[0])
        sides = [self.split(text) for text in texts]
        side_of_word = [number for number, side in enumerate(sides) for _ in side]
        found = self.run([word for side in sides for word in side], sides=side_of_word)
        if "probabilities" in found:
            shares = dict(zip(self.labels, found["probabilities"], strict=True))
            found |= {"label": max(shares, key=shares.__getitem__), "probabilities": shares}
        if "labels" in found:
            found["labels"] = [self.labels[number] for number in found["labels"]]
        return found | dict(zip(["text", "text_pair"], texts, strict=False))

    def tag(self, text: str) -> Row:
        words, labels, entities = [], [], []
        address = re.compile(self.settings["address_pattern"])
        for sentence in self.sentences(text):
            offsets = [place for _, place in sentence]
            addresses = [x.span() for x in address.finditer(text, offsets[0][0], offsets[-1][1])]
            found = self.run(sentence, offsets=offsets, addresses=[(0, 0), *addresses])
            words += [text[start:end] for start, end in offsets]
            labels += [self.labels[number] for number in found["labels"]]
            each = zip(found["spans"], found["types"], found["scores"], strict=True)
            entities += [
                {"text": text[start:end], "type": kind, "start": start, "end": end, "score": score}
                for (start, end), kind, score in each
            ]
        return {"text": text, "words": words, "labels": labels, "entities": entities}

    def split(self, text: str) -> list[Word]:
        if (pattern := self.settings["unsegmented_pattern"]) and re.search(pattern, text):
            raise ValueError("this model was trained on segmented words: put spaces between them")
        text = NOT_TEXT.sub("\ufffd", text)
        offsets = self.tokenizer.encode(text).offsets
        return [(text[start:end], (start, end)) for start, end in offsets]

    def sentences(self, text: str) -> Iterator[list[Word]]:
        from sentencex import get_sentence_boundaries  # which only a tagger needs

        starts = set[int]()
        for line in LINE.finditer(NOT_TEXT.sub("\ufffd", text)):
            plain = re.sub(r"\s", " ", line[0])
            boundaries = get_sentence_boundaries(self.settings["language"], plain)
            places = [boundary["start_index"] for boundary in boundaries]
            places += [bracket.end() for bracket in AFTER_A_BRACKET.finditer(plain)]
            starts.update(line.start() + place for place in [0, *places])
        ordered, most = sorted(starts), self.settings["max_words"]
        for _, group in groupby(self.split(text), lambda word: bisect_right(ordered, word[1][0])):
            words = list(group)
            yield from (words[first : first + most] for first in range(0, len(words), most))

    def run(self, sentence: Sequence[Word], **more: Sequence[object]) -> dict:
        """Give the graph those inputs that it has, and return its outputs as lists and numbers."""
        words, most = [word for word, _ in sentence], self.settings["max_words"]
        if len(words) > most:
            raise ValueError(f"{len(words):,} words, over the limit of {most:,} words for one text")
        inputs = more | {
            "code_points": [ord(character) for character in "".join(words)],
            "lengths": [len(word) for word in words],
            "words": [word[: self.settings["vocabulary_cut"]] for word in words],
            "digests": [digest(x.lower() if self.settings["lowercase"] else x) for x in words],
        }
        arrays = {
            x.name: np.array(inputs[x.name], object if "string" in x.type else np.int64)
            for x in self.session.get_inputs()
        }
        outputs = zip(self.session.get_outputs(), self.session.run(None, arrays), strict=True)
        return {output.name: array.tolist() for output, array in outputs}


def digest(word: str) -> str:
    return hashlib.blake2b(word.encode(), digest_size=8, person=b"elmo-hf").hexdigest()


def main() -> None:
    model = Model()
    with open(0, encoding="utf-8-sig", errors="surrogateescape", closefd=False) as lines:
        for number, line in enumerate(lines, start=1):
            text = line.removesuffix("\n")
            try:
                if NOT_UTF8.search(text):
                    raise ValueError("this is not UTF-8 text")
                texts = text.split("\t") if model.settings["texts"] == [2] else [text]
                print(json.dumps(model.predict(*texts)), flush=True)
            except ValueError as error:
                sys.exit(f"standard input, line {number}: {error}")
            except BrokenPipeError:  # the reader has had enough, as `head` does
                os._exit(141)


if __name__ == "__main__":
    main()

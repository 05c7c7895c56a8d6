"""A sentence-transformers model gives vectors to raw text here, which an encoder then learns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from elmo_hf.io.documents import Document
from elmo_hf.io.records import Place
from elmo_hf.model.tokenization_elmo import ElmoTokenizer, valid_text
from elmo_hf.runtime.batching import as_string, naming
from elmo_hf.runtime.devices import choose_device
from elmo_hf.runtime.language import detect_language
from elmo_hf.runtime.sentences import find_words, split_sentences
from elmo_hf.tasks.interface import Data, Example, TeacherOptions
from elmo_hf.tasks.teachers import fitting_parts, saved_outputs, unlabelled_documents
from elmo_hf.tasks.texts.data import Texts

SIZE = 256  # of an encoder's vectors, unless its teacher's are smaller
MAX_WORDS = 32_000  # in its table
VOCABULARY_WORDS = 30_000  # of the biLM's commonest, which the table may take besides the text's
MIN_WORD_COUNT = 2  # rarer words train the row of unknown words
ROW_SPREAD = 0.5  # the standard deviation of a new table
WHITENING = 0.2  # at 0.5 all components weigh alike, and at 0 the broadest drown the finer ones
BATCH_SIZE = 64


@dataclass(frozen=True)
class TaughtPair(Example[Texts, float]):
    """Two sentences have the teacher's cosine as their score, and its two vectors."""

    vectors: np.ndarray | None = field(default=None, compare=False)


def taught_pairs(options: TeacherOptions, data: Data[Texts, float]) -> Data[Texts, float]:
    """Pair each sentence of the raw text with the next, and give the table its first rows."""
    documents = unlabelled_documents(options.texts, options.reading)
    teacher, tokenizer = Teacher(options.teacher, options.device), options.tokenizer
    places = {
        part: place
        for sentence, place in _sentences(documents, tokenizer)
        for [part] in fitting_parts((sentence,), teacher.fits)
    }
    sentences = list(places)
    if len(sentences) < 2:
        raise ValueError("--unlabelled holds one sentence, and an encoder needs thousands")
    labelled = [as_string(text) for example in data.examples for text in example.input]
    words = _common_words([*sentences, *labelled], tokenizer)
    vectors = saved_outputs(teacher.encode, sentences, options.folder)
    rows = saved_outputs(teacher.encode, words, options.folder) if words else vectors[:0]

    targets, rows = _reduced(vectors, rows)
    # With an odd number of sentences, the last two pairs overlap.
    firsts = [*range(0, len(sentences) - 2, 2), len(sentences) - 2]
    examples: list[Example[Texts, float]] = [
        TaughtPair(
            (sentences[i], sentences[i + 1]),
            round(float(vectors[i] @ vectors[i + 1]), 4),
            places[sentences[i]],
            vectors=targets[i : i + 2],
        )
        for i in firsts
    ]
    word_vectors = dict(zip(words, rows, strict=True))
    return Data(data.name, examples, "", is_split=False, word_vectors=word_vectors)


class Teacher:
    def __init__(self, name: str, device: str | None) -> None:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError:
            raise ImportError(
                "an encoder's teacher needs sentence-transformers: install the extra `similarity`"
            ) from None
        self.model = SentenceTransformer(
            name, device=str(choose_device(device)), trust_remote_code=False
        )

    def fits(self, texts: tuple[str, ...]) -> bool:
        limit = self.model.max_seq_length or np.inf
        if len(texts[0].encode()) < limit // 2:  # a piece has a byte at least
            return True
        return len(self.model.tokenizer(*texts, verbose=False).input_ids) <= limit

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        return self.model.encode(
            list(texts), batch_size=BATCH_SIZE, normalize_embeddings=True, show_progress_bar=False
        ).astype(np.float32)


def _sentences(documents: list[Document], tokenizer: ElmoTokenizer) -> Iterator[tuple[str, Place]]:
    texts = [valid_text(as_string(document.text)) for document in documents]
    language = detect_language(texts)
    for text, document in zip(texts, documents, strict=True):
        with naming(document.place):
            words = find_words(text, tokenizer, pretokenized=False)
        for sentence in split_sentences(text, words, language):
            yield text[sentence[0][0] : sentence[-1][1]], document.place


def _common_words(texts: list[str], tokenizer: ElmoTokenizer) -> list[str]:
    counts = Counter(word.lower() for text in texts for word in tokenizer.tokenize(text))
    known = (tokenizer.vocabulary or [])[:VOCABULARY_WORDS]
    counts.update(dict.fromkeys(map(str.lower, known), MIN_WORD_COUNT))
    return [word for word, count in counts.most_common(MAX_WORDS) if count >= MIN_WORD_COUNT]


def _reduced(sentences: np.ndarray, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Project both kinds of vector on the sentences' principal components."""
    centred = sentences - sentences.mean(0)
    variances, components = np.linalg.eigh(centred.T @ centred)  # the greatest come last
    variances = variances.clip(min=variances.mean() / 10 + 1e-12)  # few sentences leave many at 0
    components = (components * variances**-WHITENING)[:, ::-1][:, :SIZE]
    targets = centred @ components
    targets /= np.linalg.norm(targets, axis=1, keepdims=True).clip(min=1e-12)
    rows = (words - words.mean(0)) @ components  # words by themselves all lean one way
    return targets, rows * ROW_SPREAD / max(rows.std(), 1e-12)

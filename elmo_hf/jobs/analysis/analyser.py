"""An analyser runs the models of several tasks over the same documents."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from typing import TypeVar

from elmo_hf.io.documents import Document
from elmo_hf.io.sources import Source
from elmo_hf.runtime.batching import chunks, naming
from elmo_hf.tasks.coreference.clusters import require_short_document
from elmo_hf.tasks.coreference.predictor import ResolvedText
from elmo_hf.tasks.passages import (
    DOCUMENT_FORMATS,
    Passage,
    PassagePredictor,
    map_sentences,
    read_passages,
)
from elmo_hf.tasks.predictor import read_options, require_several
from elmo_hf.tasks.roles.predictor import FramedText
from elmo_hf.tasks.tagging.decoding import label_sentences
from elmo_hf.tasks.tagging.entities import TaggedText
from elmo_hf_settings.analysis import ANALYSIS_OPTIONS
from elmo_hf_settings.options import takes
from elmo_hf_settings.reading import ReadOptions

from .result import Analysis, Sentence, Word
from .shared_pass import SharedPass

Passages = dict[str, Passage]  # a document as the model of each task splits it
Found = TypeVar("Found")
Predict = Callable[[PassagePredictor, list[Passage]], Iterable[Found]]


class Analyser:
    """An analyser holds a model for each chosen task. `load_analyser` makes one."""

    def __init__(self, predictors: Mapping[str, PassagePredictor]) -> None:
        self.predictors = predictors  # the first gives the sentences and the words
        self.shared_pass = SharedPass(predictors)

    @takes(*ANALYSIS_OPTIONS)
    def analyse(self, texts: Source, **options: object) -> Iterator[Analysis]:
        """Yield an `Analysis` for each of `texts`, which are as for `Predictor.predict`."""
        require_several(texts)
        reading = read_options("coreference", options)
        return (analysis for _, analysis in self.analyse_documents(texts, reading))

    def analyse_documents(
        self, source: Source, reading: ReadOptions
    ) -> Iterator[tuple[Document, Analysis]]:
        read = read_passages(source, reading, DOCUMENT_FORMATS)
        split = ((document, self._split(document, options)) for document, options in read)
        for chunk in chunks(split, size=lambda pair: _count_words(pair[1])):
            documents, passages = zip(*chunk, strict=True)
            yield from zip(documents, self._run(passages), strict=True)

    def _split(self, document: Document, reading: ReadOptions) -> Passages:
        """Split a document as each model would, and only once for those that split alike."""
        by_rules: dict[object, Passage] = {}
        for predictor in self.predictors.values():
            if predictor.splitting_rules not in by_rules:
                by_rules[predictor.splitting_rules] = predictor.split(document, reading)
        passages = {task: by_rules[x.splitting_rules] for task, x in self.predictors.items()}
        if "coreference" in passages:
            with naming(document.place):
                require_short_document(passages["coreference"].size)
        return passages

    def _run(self, documents: tuple[Passages, ...]) -> Iterator[Analysis]:
        caches = self.shared_pass.new_caches()
        readers = {task: x.with_cache(caches.get(task)) for task, x in self.predictors.items()}

        def run(task: str, predict: Predict[Found]) -> Sequence[Found | None]:
            if task not in readers:
                return [None] * len(documents)
            return list(predict(readers[task], [document[task] for document in documents]))

        labels = run("pos", _labels)
        tagged = run("entities", PassagePredictor[TaggedText].predict_passages)
        framed = run("roles", PassagePredictor[FramedText].predict_passages)
        resolved = run("coreference", PassagePredictor[ResolvedText].predict_passages)
        for index, document in enumerate(documents):
            passage = next(iter(document.values()))
            yield Analysis(
                passage.text,
                _sentences(passage, labels[index]),
                has_pos="pos" in readers,
                tagged=tagged[index],
                framed=framed[index],
                resolved=resolved[index],
            )


def _labels(tagger: PassagePredictor, passages: list[Passage]) -> Iterator[list[list[str]]]:
    """Yield the labels of each sentence's words, without the cost of scoring entities."""
    labelled = map_sentences(partial(label_sentences, tagger.runner), passages)
    return (labels for _, labels in labelled)


def _count_words(document: Passages) -> int:
    return max(passage.size for passage in document.values())


def _sentences(passage: Passage, labels: list[list[str]] | None) -> list[Sentence]:
    text, sentences = passage.text, []
    for index, offsets in enumerate(passage.sentences):
        tags: Iterable[str | None] = labels[index] if labels else repeat(None)
        words = [Word(text[a:b], a, b, tag) for (a, b), tag in zip(offsets, tags, strict=False)]
        start, end = words[0].start, words[-1].end
        sentences.append(Sentence(text[start:end], start, end, words))
    return sentences

"""A resolver finds the clusters of mentions in raw text."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from elmo_hf.io.documents import Document
from elmo_hf.io.sources import Source
from elmo_hf.model.modeling_elmo import ElmoForCoreference
from elmo_hf.runtime.batching import naming
from elmo_hf.tasks.passages import DOCUMENT_FORMATS, PASSAGE_OPTIONS, Passage, PassagePredictor
from elmo_hf.tasks.result import Mark, Result, View
from elmo_hf_settings import MODEL, PRECISION
from elmo_hf_settings.options import takes
from elmo_hf_settings.reading import ReadOptions

from .clusters import find_clusters, require_short_document
from .pronouns import require_english, with_names


@dataclass(frozen=True)
class Mention:
    text: str
    start: int  # in characters
    end: int


@dataclass(frozen=True)
class ResolvedText(Result):
    """A resolver's result groups the mentions of a document that refer to the same thing.

    Attributes:
        text: The document.
        clusters: Lists of mentions. Each has its `text`, and its `start` and `end` in the document.
    """

    nothing_found = "No mentions of the same thing were found."

    text: str
    clusters: list[list[Mention]]
    language: str | None = field(default=None, repr=False, compare=False)  # of the model

    @property
    def resolved_text(self) -> str:
        """This is the text with each English pronoun of the third person replaced by its name."""
        require_english(self.language)
        return with_names(self.text, [[(x.start, x.end) for x in each] for each in self.clusters])

    def to_dict(self) -> dict[str, object]:
        """Return the `text` and the `clusters`."""
        return {"text": self.text, "clusters": [list(map(asdict, x)) for x in self.clusters]}

    def rewritten(self) -> str:
        return self.resolved_text

    def views(self) -> list[View]:
        numbered = enumerate(self.clusters, start=1)
        marks = [Mark(x.start, x.end, str(number)) for number, cluster in numbered for x in cluster]
        return [View(self.text, marks)]

    def explain(self, key: str) -> str:
        return "mentions with the same number and colour refer to the same thing"


class Resolver(PassagePredictor[ResolvedText]):
    """This is a model of coreference with its tokenizer. `load_resolver` makes one."""

    task, model_class = "coreference", ElmoForCoreference
    input_formats = DOCUMENT_FORMATS

    @takes(*PASSAGE_OPTIONS)
    def resolve(self, texts: Iterable[object], **options: object) -> Iterator[ResolvedText]:
        """Yield a `ResolvedText` for each of `texts`, which are as for `Tagger.tag`."""
        return self.predict(texts, None, **options)

    def _read(self, source: Source, reading: ReadOptions) -> Iterator[tuple[Document, Passage]]:
        for document, passage in super()._read(source, reading):
            with naming(document.place):
                require_short_document(passage.size)
            yield document, passage

    def _run(self, inputs: Iterable[Passage]) -> Iterator[ResolvedText]:
        return map(self._resolve, inputs)

    def _resolve(self, passage: Passage) -> ResolvedText:
        offsets = [word for sentence in passage.sentences for word in sentence]

        def mention(first: int, last: int) -> Mention:
            start, end = offsets[first][0], offsets[last][1]
            return Mention(passage.text[start:end], start, end)

        clusters = find_clusters(self.runner, passage.words_by_sentence())
        mentions = [[mention(*span) for span in cluster] for cluster in clusters]
        return ResolvedText(passage.text, mentions, self.model.config.language)


def load_resolver(
    model: str | Path = MODEL, device: str | None = None, precision: str = PRECISION
) -> Resolver:
    """Load a model that finds which mentions of a document refer to the same thing.

    Args:
        model: By default the bundled English one. All three arguments are as for `load`.

    >>> [result] = load_resolver().resolve(["Ada wrote to Tom. She thanked him."])
    >>> [[mention.text for mention in cluster] for cluster in result.clusters]
    [['Ada', 'She'], ['Tom', 'him']]
    """
    return Resolver.load(model, device, precision)

"""The clusters of mentions in raw text."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from elmo_hf.io.documents import FORMAT_NAMES
from elmo_hf.io.sources import Source
from elmo_hf.model.modeling_elmo import ElmoForCoreference
from elmo_hf.runtime.batching import naming
from elmo_hf.tasks.predictor import Form, Passage, Predictor
from elmo_hf.tasks.rendering import Mark, Shown, View
from elmo_hf_settings import PRECISION
from elmo_hf_settings.reading import ReadOptions

from .clusters import document_item, find_clusters

FORMATS = [name for name in FORMAT_NAMES if name not in ("text", "conllu")]  # a file is a document


@dataclass(frozen=True)
class Mention:
    text: str
    start: int  # in characters
    end: int


@dataclass(frozen=True)
class ResolvedText:
    """A document, with the mentions in it that refer to the same thing.

    Attributes:
        text: The document.
        clusters: Lists of mentions. Each has its `text`, and its `start` and `end` in the document.
    """

    text: str
    clusters: list[list[Mention]]


class Resolver(Predictor):
    """A model of coreference with its tokenizer. `load_resolver` makes one."""

    task, model_class = "coreference", ElmoForCoreference
    form = Form("Clusters", "Document", "Resolve")

    def resolve(
        self,
        texts: Iterable[object],
        *,
        wrapped: bool = False,
        pretokenized: bool = False,
        text_column: str | None = None,
    ) -> Iterator[ResolvedText]:
        """Yield a `ResolvedText` for each document. The arguments are as for `Tagger.tag`."""
        reading = ReadOptions(wrapped=wrapped, pretokenized=pretokenized)
        return map(self._resolve, self.passages_in(texts, text_column, reading))

    def predict(self, source: Source, reading: ReadOptions) -> Iterator[Shown]:
        for document, passage in self.read_passages(source, reading, FORMATS):
            with naming(document.place):
                result = self._resolve(passage)
            numbered = enumerate(result.clusters, start=1)
            marks = [Mark(x.start, x.end, str(n)) for n, cluster in numbered for x in cluster]
            yield Shown(document, [asdict(result)], [View(result.text, marks)])

    def _resolve(self, passage: Passage) -> ResolvedText:
        item = document_item([passage.words(sentence) for sentence in passage.sentences])
        at = [word for sentence in passage.sentences for word in sentence]

        def mention(first: int, last: int) -> Mention:
            start, end = at[first][0], at[last][1]
            return Mention(passage.text[start:end], start, end)

        clusters = find_clusters(self.runner, item)
        return ResolvedText(passage.text, [[mention(*span) for span in x] for x in clusters])


def load_resolver(
    model: str | Path, device: str | None = None, precision: str = PRECISION
) -> Resolver:
    """Load a model that finds which mentions of a document refer to the same thing.

    Args:
        model: A folder or a Hub repository. `device` and `precision` are as for `load`.

    >>> sentences = [["Ada", "wrote", "notes", "."], ["She", "signed", "them", "."]]
    >>> rows = [(sentences, [[(0, 0), (4, 4)], [(2, 2), (6, 6)]])]
    >>> _ = finetune(rows * 4, rows, "example-resolver", task="coreference", epochs=15)
    >>> [result] = load_resolver("example-resolver").resolve(["Ada wrote notes. She signed them."])
    >>> [[mention.text for mention in cluster] for cluster in result.clusters]
    [['Ada', 'She'], ['notes', 'them']]
    """
    return Resolver.load(model, device, precision)

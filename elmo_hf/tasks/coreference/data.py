"""Documents with their clusters are checked here, whatever their format."""

from itertools import chain

from elmo_hf.io.records import Notes
from elmo_hf.io.sources import Source
from elmo_hf.tasks.interface import Data, Example, summarise
from elmo_hf_settings.reading import ReadOptions

from .formats import FORMATS
from .formats.clusters import ClusteredDocument, Clusters, Sentences, Span
from .linking import groups_for

SINGLETON_SHARE = 0.05  # of the clusters, from which a corpus is one that marks them

Labelled = Example[Sentences, Clusters]


def read_clusters(source: Source, name: str, reading: ReadOptions) -> Data[Sentences, Clusters]:
    notes = Notes()
    given = list(FORMATS.read(source, name, reading, notes))
    documents = [document for document in given if _has_words(document)]
    notes.count("documents left out for having no words", len(given) - len(documents))
    examples = [_checked(document) for document in documents]
    sizes = [len(cluster) for example in examples for cluster in example.target]
    if not sizes:
        raise ValueError(summarise(f"{name} holds no mentions", notes))
    if repeats := sum(len(cluster) for x in documents for cluster in x.clusters) - sum(sizes):
        notes.remark(f"left out {repeats:,} repeated mentions, since a span has one cluster")
    notes.count("documents that teach that nothing corefers", sum(not x.target for x in examples))

    words = sum(len(sentence) for example in examples for sentence in example.input)
    size = f"{name}: {len(examples):,} documents, {words:,} words"
    mentions = (
        f"{sum(sizes):,} mentions in {len(sizes):,} clusters, of which {sizes.count(1):,} have "
        "one alone"
    )
    options: dict[str, object] = {"singletons": sizes.count(1) > SINGLETON_SHARE * len(sizes)}
    options["pronoun_groups"] = groups_for((list(chain(*x.input)), x.target) for x in examples)
    return Data(name, examples, summarise(size, notes, mentions), options=options)


def as_record(example: Labelled) -> dict[str, object]:
    clusters = [[list(mention) for mention in cluster] for cluster in example.target]
    return {"sentences": example.input, "clusters": clusters}


def _has_words(document: ClusteredDocument) -> bool:
    """GUM has underscores in place of the texts that it may not publish."""
    return any(word.strip("_") for sentence in document.sentences for word in sentence)


def _checked(document: ClusteredDocument) -> Labelled:
    length = sum(map(len, document.sentences))
    for first, last in (mention for cluster in document.clusters for mention in cluster):
        if not 0 <= first <= last < length:
            cause = f"the mention {[first, last]} is not a first and a last of {length} words"
            raise document.place.error(cause)
    return Example(document.sentences, _in_order(document.clusters), document.place)


def _in_order(clusters: Clusters) -> Clusters:
    """Sort clusters as the text has them. A span that is in two of them stays in the first."""
    seen: set[Span] = set()
    kept = []
    for cluster in sorted(sorted(set(cluster)) for cluster in clusters):
        kept.append([span for span in cluster if span not in seen])
        seen.update(cluster)
    return sorted(cluster for cluster in kept if cluster)

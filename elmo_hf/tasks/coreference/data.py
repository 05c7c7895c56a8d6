"""Documents with their clusters: from CoNLL-2012, or from records of sentences and clusters."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from elmo_hf.io.records import Record
from elmo_hf.io.sources import Source, name_of
from elmo_hf.io.text import printable
from elmo_hf.tasks import conll2012
from elmo_hf.tasks.interface import Data, Example
from elmo_hf_settings.reading import ReadOptions

SINGLETON_SHARE = 0.05  # of the clusters, from which a corpus is one that marks them

Sentences = list[list[str]]
Span = tuple[int, int]  # the first and the last word, counted through the document
Clusters = list[list[Span]]
Labelled = Example[Sentences, Clusters]

_EDGE = re.compile(r"(\()?(\d+)(\))?")


def read_clusters(source: Source, name: str, reading: ReadOptions) -> Data[Sentences, Clusters]:
    name = name_of(source, name)
    keys = "sentences", "clusters"
    found = conll2012.read_each(source, name, reading, keys, _from_record, _from_sentences)
    given = [x for x in found if any(x.input)]
    examples = [replace(x, target=_tidied(x.target)) for x in given]
    sizes = [len(cluster) for example in examples for cluster in example.target]
    if not sizes:
        raise ValueError(
            f"{name} holds no mentions: CoNLL-2012 has them in its last column, as (3)"
        )
    words = sum(len(sentence) for example in examples for sentence in example.input)
    summary = (
        f"{name}: {len(examples):,} documents, {words:,} words; {sum(sizes):,} mentions in "
        f"{len(sizes):,} clusters, of which {sizes.count(1):,} have one alone"
    )
    if repeats := sum(len(cluster) for x in given for cluster in x.target) - sum(sizes):
        summary += f"; left out {repeats:,} repeated mentions, since a span has one cluster"
    options: dict[str, object] = {"singletons": sizes.count(1) > SINGLETON_SHARE * len(sizes)}
    return Data(name, examples, printable(summary), options=options)


def _from_sentences(sentences: Iterator[conll2012.Sentence]) -> Iterator[Labelled]:
    for _, own in groupby(sentences, key=lambda x: x.document):
        yield _from_columns(list(own))


def _from_columns(sentences: list[conll2012.Sentence]) -> Labelled:
    clusters: dict[str, list[Span]] = defaultdict(list)
    open_starts: dict[str, list[int]] = defaultdict(list)
    position = 0
    for sentence in sentences:
        for row, cell in enumerate(sentence.columns[-1]):
            place = sentence.place._replace(number=sentence.place.number + row)
            if not re.fullmatch(r"[-_]|(\|?(\(\d+\)?|\d+\)))+", cell):
                raise place.error(f"the last column has {cell!r}, and not mentions such as (3)|(7")
            for opens, cluster, closes in _EDGE.findall(cell):
                if opens:
                    open_starts[cluster].append(position)
                if closes and not open_starts[cluster]:
                    raise place.error(f"a mention of cluster {cluster} ends that never began")
                if closes:
                    clusters[cluster].append((open_starts[cluster].pop(), position))
            position += 1
    for cluster in (cluster for cluster, starts in open_starts.items() if starts):
        raise sentences[0].place.error(f"in this document, a mention of {cluster} never ends")
    words = [sentence.words for sentence in sentences]
    return Example(words, [*clusters.values()], sentences[0].place)


def _from_record(record: Record) -> Labelled:
    place, values = record
    sentences, clusters = values.get("sentences"), values.get("clusters")
    if not (isinstance(sentences, list) and all(map(_is_words, sentences))):
        raise place.error("'sentences' must be a list of lists of words")
    if not (isinstance(clusters, list) and all(isinstance(x, list) for x in clusters)):
        raise place.error("'clusters' must be a list of lists of mentions")
    length = sum(map(len, sentences))
    for mention in (mention for cluster in clusters for mention in cluster):
        match mention:
            case [int() as first, int() as last] if 0 <= first <= last < length:
                continue
        raise place.error(
            f"the mention {mention!r:.40} is not a first and a last of {length} words"
        )
    return Example(sentences, [[(a, b) for a, b in x] for x in clusters], place)


def _is_words(sentence: object) -> bool:
    return isinstance(sentence, list) and all(isinstance(word, str) for word in sentence)


def _tidied(clusters: Clusters) -> Clusters:
    """In the order of the text. A span that is in two clusters stays in the first."""
    seen: set[Span] = set()
    kept = []
    for cluster in sorted(sorted(set(cluster)) for cluster in clusters):
        own = [span for span in cluster if span not in seen]
        seen.update(own)
        kept.append(own)
    return [cluster for cluster in kept if cluster]

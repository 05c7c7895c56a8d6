"""This module gives a document to the model, and turns its best antecedents into clusters."""

from collections.abc import Sequence

import numpy as np
import torch

from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.batching import MAX_SENTENCE_WORDS
from elmo_hf.tasks.runner import Batch, Item, Runner, tokenized

from .data import Clusters, Sentences

PIECE_WORDS = 100  # a longer sentence is read in pieces, since all are padded to the longest


def require_short_document(words: int) -> None:
    if words > MAX_SENTENCE_WORDS:
        raise ValueError(
            f"{words:,} words, over the limit of {MAX_SENTENCE_WORDS:,} for a document"
        )


def document_item(sentences: Sentences, clusters: Clusters | None = None) -> Item:
    length = sum(map(len, sentences))
    require_short_document(length)
    pieces = [
        words[start : start + PIECE_WORDS]
        for words in sentences
        for start in range(0, len(words), PIECE_WORDS)
    ]
    if clusters is None:
        return Item(pieces)
    mentions = [(*span, number) for number, cluster in enumerate(clusters) for span in cluster]
    return Item(pieces, np.array(mentions, dtype=np.int64).reshape(-1, 3), weight=length)


def collate_document(items: Sequence[Item], tokenizer: ElmoTokenizer) -> Batch:
    [document] = items
    batch = tokenized([Item([words]) for words in document.texts], tokenizer)
    if document.labels is not None:
        batch.inputs["labels"] = torch.from_numpy(document.labels)
    return batch


def find_clusters(runner: Runner, item: Item) -> Clusters:
    """Put each mention in the cluster of its best antecedent.

    A mention that stays alone is kept only by a model that was trained with such singletons.
    """
    if not item.size:
        return []
    output = runner.run(collate_document([item], runner.tokenizer))
    distances = output["antecedent_logits"].argmax(1).tolist()  # in mentions; 0 means none
    is_mention = (output["mention_logits"] > 0).tolist()
    first_of: list[int] = []  # the first mention of each mention's cluster
    clusters: dict[int, list[tuple[int, int]]] = {}
    for index, (start, end) in enumerate(output["spans"].tolist()):
        first = first_of[index - distances[index]] if distances[index] else index
        first_of.append(first)
        clusters.setdefault(first, []).append((start, end))
    keeps_singletons = runner.model.config.singletons
    return [
        mentions
        for first, mentions in clusters.items()
        if len(mentions) > 1 or (keeps_singletons and is_mention[first])
    ]

"""This module joins mentions into clusters, by the scores of their antecedents.

The head scores pairs. By itself it may link "he" to a name that "she" is linked to, and so merge
two people for the rest of the text. A cluster therefore takes the pronouns of only one group.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from elmo_hf.model.coreference_head import Ranking
from elmo_hf.model.padding import MASKED

ENGLISH_GROUPS = [
    ["he", "him", "his", "himself"],
    ["she", "her", "hers", "herself"],
    ["it", "its", "itself"],
    ["they", "them", "their", "theirs", "themselves"],
]
MIXED_SHARE = 0.05  # of the clusters with a pronoun. Data that have more do not follow the groups
VOTERS = 16  # the other antecedents of a mention have next to no probability

Span = tuple[int, int]
Groups = Sequence[Sequence[str]]


def groups_for(documents: Iterable[tuple[Sequence[str], Sequence[Sequence[Span]]]]) -> Groups:
    """Return the groups of pronouns that these words and clusters keep apart, if they do."""
    counts = [
        len(set(_group_of_each(cluster, words, ENGLISH_GROUPS)) - {None})
        for words, clusters in documents
        for cluster in clusters
    ]
    mixed, with_a_pronoun = sum(n > 1 for n in counts), sum(n > 0 for n in counts)
    return ENGLISH_GROUPS if mixed <= MIXED_SHARE * with_a_pronoun else []


def link(
    ranking: Ranking, words: Sequence[str], groups: Groups, keeps_singletons: bool
) -> list[list[Span]]:
    """Return the clusters. A mention that stays alone is kept only if it is likely to be one."""
    may_be_alone = ((ranking.mention_logits > 0) & keeps_singletons).tolist()
    clusters = _by_first_mention(ranking, words, groups)
    return [spans for first, spans in clusters.items() if len(spans) > 1 or may_be_alone[first]]


def _by_first_mention(
    ranking: Ranking, words: Sequence[str], groups: Groups
) -> dict[int, list[Span]]:
    """Put each mention in its likeliest cluster. The key of each is its first mention's number.

    P(cluster) = sum of P(antecedent) over its mentions, which is what the head is trained on.
    """
    spans = [(start, end) for start, end in ranking.spans.tolist()]
    logits = ranking.antecedent_logits.float()
    best, distances = logits.topk(min(VOTERS, logits.shape[1]))  # a distance of 0 means none
    shares = best.softmax(1).masked_fill(best < MASKED / 2, 0)
    rows = zip(
        _group_of_each(spans, words, groups), shares.tolist(), distances.tolist(), strict=True
    )

    first_of: list[int] = []  # the first mention of each mention's cluster
    group_of: dict[int, int] = {}  # of a cluster's pronouns
    clusters: dict[int, list[Span]] = {}
    for index, (group, row_shares, row_distances) in enumerate(rows):
        votes = defaultdict(float, {index: 0.0})
        for share, distance in zip(row_shares, row_distances, strict=True):
            first = first_of[index - distance] if share and distance else index
            if group is None or group_of.get(first, group) == group:
                votes[first] += share
        first = max(votes, key=votes.__getitem__)
        first_of.append(first)
        clusters.setdefault(first, []).append(spans[index])
        if group is not None:
            group_of[first] = group
    return clusters


def _group_of_each(spans: Sequence[Span], words: Sequence[str], groups: Groups) -> list[int | None]:
    numbers = {word: number for number, group in enumerate(groups) for word in group}
    return [numbers.get(words[start].lower()) if start == end else None for start, end in spans]

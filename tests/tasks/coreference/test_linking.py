import torch

from elmo_hf.model.coreference_head import Ranking
from elmo_hf.model.padding import MASKED
from elmo_hf.tasks import task_named
from elmo_hf.tasks.coreference.linking import ENGLISH_GROUPS, link
from elmo_hf_settings.reading import ReadOptions


def linked(words, probabilities, groups=()):
    """Each word is a mention, with the probabilities of none and of the mentions 1, 2... before."""
    logits = torch.full((len(words), len(words)), MASKED)
    for row, given in zip(logits, probabilities, strict=True):
        row[: len(given)] = torch.tensor(given).log()
    spans = torch.arange(len(words))[:, None].expand(-1, 2)
    ranking = Ranking(spans, torch.ones(len(words)), logits, None)
    clusters = link(ranking, words, groups, keeps_singletons=True)
    return [[words[start] for start, _ in cluster] for cluster in clusters]


def test_the_mentions_of_a_cluster_together_outvote_the_best_antecedent():
    probabilities = [[1.0], [0.1, 0.9], [0.8, 0.1, 0.1], [0.01, 0.39, 0.3, 0.3]]
    assert linked(["Ada", "Ada", "Eve", "she"], probabilities) == [["Ada", "Ada", "she"], ["Eve"]]


def test_a_pronoun_passes_over_a_cluster_that_has_one_of_another_group():
    words = ["Tom", "Ada", "her", "He"]
    probabilities = [[1.0], [0.9, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.5, 0.3]]
    assert linked(words, probabilities) == [["Tom"], ["Ada", "her", "He"]]
    assert linked(words, probabilities, ENGLISH_GROUPS) == [["Tom", "He"], ["Ada", "her"]]


def test_data_that_mix_the_groups_turn_the_rule_off():
    def groups(second):
        rows = [([["It", second]], [[(0, 0), (1, 1)]])]
        return (
            task_named("coreference").read(rows, "", ReadOptions(), None).options["pronoun_groups"]
        )

    assert groups("its") == ENGLISH_GROUPS
    assert groups("they") == []

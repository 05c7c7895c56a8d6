import torch

from elmo_hf.model import pruning_head
from elmo_hf.model.padding import MASKED

from support.models import MODELS, encode

SENTENCES = [[f"w{(7 * row + column) % 23}" for column in range(10)] for row in range(30)]


def test_only_a_few_earlier_mentions_are_scored_whatever_the_blocks(monkeypatch):
    model, inputs = MODELS["pruning resolver"](), encode(SENTENCES)
    logits = model(**inputs).antecedent_logits
    is_scored = logits[:, 1:] > MASKED / 2
    assert is_scored.sum(1).tolist() == [min(earlier, 32) for earlier in range(120)]
    assert not is_scored.triu().any()
    monkeypatch.setattr(pruning_head, "MENTIONS_AT_ONCE", 7)
    torch.testing.assert_close(model(**inputs).antecedent_logits, logits)


def test_a_true_antecedent_that_is_pruned_does_not_swamp_the_loss(monkeypatch):
    monkeypatch.setattr(pruning_head, "KEPT_ANTECEDENTS", 1)
    model, inputs = MODELS["pruning resolver"](), encode(SENTENCES)
    spans = model(**inputs).spans
    labels = torch.cat([spans, torch.arange(len(spans))[:, None] % 60], dim=1)
    assert model(**inputs, labels=labels).loss < 100

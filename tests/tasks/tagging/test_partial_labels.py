"""The loss of labels that leave a choice is that of all the labellings that agree with them."""

from itertools import product

import numpy as np
import pytest
import torch

from elmo_hf import ElmoForTokenClassification, ElmoTokenizer
from elmo_hf.io.records import Place
from elmo_hf.tasks.runner import Item
from elmo_hf.tasks.tagging.partial_labels import (
    PartialExample,
    partial_loss,
    with_allowed_labels,
    with_alternatives,
)
from elmo_hf.tasks.word_labels import collate_words

NAMES = ["O", "B-LOC", "I-LOC", "B-GPE", "I-GPE", "B-DRUG", "I-DRUG"]
ALTERNATIVES = frozenset({("O", "DRUG"), ("LOC", "GPE")})


@pytest.mark.parametrize("head", ["crf", "bilstm"])
def test_it_sums_over_the_allowed_labellings(model_folder, head):
    load = ElmoForTokenClassification.from_pretrained
    tokenizer = ElmoTokenizer.from_pretrained(model_folder)
    model = load(model_folder, head=head, id2label=dict(enumerate(NAMES))).eval()
    if model.head.crf is not None:
        transitions = model.head.crf.transitions
        transitions.data = torch.randn_like(transitions) / 32

    def loss(*items):
        batch = with_allowed_labels(collate_words(items, tokenizer), items)
        return partial_loss(model(**batch.inputs), batch, model)

    words, gold = ["so", "New", "York"], Item([["so"]], np.array([0]))
    example = PartialExample(words, [], Place("text", 1), alternatives=ALTERNATIVES)
    taught = with_alternatives(Item([words], np.array([0, 1, 2])), example, NAMES)
    allowed = product([0, 5, 6], [1, 3], [2, 4])
    log_probs = torch.stack([-3 * loss(Item([words], np.array(path))) for path in allowed])
    expected, found = (loss(gold) - log_probs.logsumexp(0)) / 4, loss(gold, taught)
    torch.testing.assert_close(found, expected)
    weights = list(model.head.output.parameters())
    gradients = (torch.autograd.grad(x, weights) for x in (found, expected))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)

"""The CRF against an enumeration of every path."""

import re
from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from elmo_hf.model.crf import Crf

# Each scheme's valid sentences, as a pattern over labels that are each followed by a space.
SCHEMES = {
    "O B-A I-A B-Z I-Z": r"(O |B-(.) (I-\2 )*)*",
    "O B-A I-A E-A S-A S-Z": r"(O |S-. |B-A (I-A )*E-A )*",
    "U-A L-A I-A B-A O": r"(O |U-A |B-A (I-A )*L-A )*",
    "O I-A B-Z I-Z": r"(O |I-A |B-Z (I-Z )*)*",
    "NOUN I-A VERB": r".*",
}


def paths(crf, emissions):
    """The score of every sequence of labels."""
    edge = emissions.shape[1]
    transitions, emissions = crf.transitions.tolist(), emissions.tolist()
    return {
        path: sum(row[label] for row, label in zip(emissions, path, strict=True))
        + sum(transitions[a][b] for a, b in zip((edge, *path), (*path, edge), strict=True))
        for path in product(range(edge), repeat=len(emissions))
    }


def problem(size, lengths, seed):
    torch.manual_seed(seed)
    crf = Crf(size)
    torch.nn.init.normal_(crf.transitions)
    return crf, 2 * torch.randn(len(lengths), max(lengths), size), torch.tensor(lengths)


LENGTHS = st.lists(st.integers(0, 4), min_size=1, max_size=3)


@given(LENGTHS, st.integers(0, 1000))
def test_the_likelihood_sums_over_the_paths_that_fit_the_labels(lengths, seed):
    crf, emissions, lengths = problem(3, lengths, seed)
    labels = torch.tensor([0, 1, 2, -100])[torch.randint(4, emissions.shape[:2])]
    found = crf.log_likelihood(emissions, labels, lengths)
    for row, length in enumerate(lengths):
        scores = paths(crf, emissions[row, :length])
        given_labels = labels[row, :length].tolist()
        fitting = [
            score
            for path, score in scores.items()
            if all(label in (step, -100) for step, label in zip(path, given_labels, strict=True))
        ]
        total = torch.tensor([*scores.values()]).logsumexp(0)
        expected = torch.tensor(fitting).logsumexp(0) - total
        assert found[row].item() == pytest.approx(expected.item(), abs=1e-4)


@given(st.sampled_from(list(SCHEMES)), LENGTHS, st.integers(0, 1000))
def test_the_argmax_of_the_logits_is_the_best_valid_path(each_engine, scheme, lengths, seed):
    names = scheme.split()
    crf, emissions, lengths = problem(len(names), lengths, seed)
    logits = crf.eval()(emissions, lengths, None, names).logits
    for row, length in enumerate(lengths):
        valid = {
            path: score
            for path, score in paths(crf, emissions[row, :length]).items()
            if re.fullmatch(SCHEMES[scheme], "".join(f"{names[i]} " for i in path))
        }
        best = max(valid, key=valid.get)
        assert tuple(logits[row, :length].argmax(1).tolist()) == best
        for time, label in product(range(length), range(len(names))):
            if through := [score for path, score in valid.items() if path[time] == label]:
                expected = max(through) - valid[best]
                assert logits[row, time, label].item() == pytest.approx(expected, abs=2e-3)


def test_a_tie_still_gives_a_valid_path(each_engine):
    names = ["I-A", "L-A", "B-A", "O", "U-A"]
    logits = Crf(5).eval()(torch.zeros(1, 6, 5), torch.tensor([6]), None, names).logits
    path = "".join(f"{names[i]} " for i in logits[0].argmax(1))
    assert re.fullmatch(SCHEMES["U-A L-A I-A B-A O"], path)

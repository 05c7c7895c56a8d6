"""`verify` is run on a catalogue of our own, whose outputs AllenNLP's interface has recorded."""

import numpy as np
import pytest
import yaml

import elmo_hf
from elmo_hf.compat import ElmoEmbedder
from elmo_hf.conversion import catalogue

CALLS = ["I ate an apple", "I ate a carrot"]


@pytest.fixture
def record(server):
    """Give `portuguese` these recorded outputs."""

    def write(outputs):
        families = yaml.safe_load(catalogue.CATALOGUE.read_text("utf-8"))
        families[0]["releases"]["portuguese"]["recorded"] = outputs
        catalogue.CATALOGUE.write_text(yaml.safe_dump(families), "utf-8")

    return write


def test_each_kind_of_output_is_compared_and_a_difference_fails(server, record, cli):
    embedder = ElmoEmbedder(server.folder / "options.json", server.folder / "weights.hdf5")
    first, second = (embedder.embed_sentence(text.split()) for text in CALLS)
    a, b = first[2, 3], second[2, 3]
    distance = 1 - a @ b / np.linalg.norm(a) / np.linalg.norm(b)
    outputs = [
        {"source": "a guide", "calls": calls, "measure": measure, "layer": layer, "word": 3}
        | {"values": np.ravel(values).tolist()}
        for calls, measure, layer, values in [
            (CALLS, "distance", 2, distance),
            (CALLS, "sum", "average", second.mean(0).sum()),
            (CALLS[:1], "sum", "each", first.sum((1, 2))),
            (CALLS[:1], "start", "each", first[:, 3, :2]),
        ]
    ]
    record(outputs)
    printed = cli("verify", "portuguese").out
    assert printed.count("Agrees") == printed.count("(a guide)") == 4
    assert "from 'apple' to 'carrot' in layer 2" in printed
    assert server.requests == ["options.json", "weights.hdf5"]

    outputs[1]["calls"] = CALLS[1:]  # without the carried state
    outputs[3]["values"][-1] += 0.001
    record(outputs)
    assert cli("verify", "portuguese", status=1).out.count("DIFFERS") == 2
    result = elmo_hf.verify("portuguese")
    assert [x.agrees for x in result.comparisons] == [True, False, True, False]
    assert not result.passed


def test_it_says_when_nothing_is_on_record_or_the_name_is_wrong(server, cli):
    assert "Nothing is on record" in cli("verify", "portuguese").out
    assert "not a published model" in cli("verify", server.folder, status=1).err


def test_the_catalogues_outputs_can_be_compared_and_no_other_model_gives_them(server, record):
    families = yaml.safe_load(catalogue.CATALOGUE.read_text("utf-8"))
    found = {name: x.get("recorded") for f in families for name, x in f["releases"].items()}
    found = {name: outputs for name, outputs in found.items() if outputs}
    assert list(found) == ["small", "original", "seqvec", "manylangs-ja"]
    record([output for outputs in found.values() for output in outputs])
    comparisons = elmo_hf.verify("portuguese").comparisons
    assert all(len(x.found) == len(x.recorded) and not x.agrees for x in comparisons)

import json

import numpy as np
import pytest

import elmo_hf
from elmo_hf.jobs.embedding import embedder
from elmo_hf.jobs.senses import store

MONEY = [
    "The bank raised its interest rates on loans.",
    "Investors deposited money in the bank to earn interest.",
    "The central bank reported falling profits and debts.",
    "She asked the bank for a loan to pay her debts.",
]
RIVER = [
    "Willows grow along the muddy bank of the river.",
    "The boat drifted towards the bank of the stream.",
    "Ducks nest among the reeds on the river bank.",
    "The village lies on the north bank of the lake.",
]


def saved(folder):
    rows = (folder / "usages.jsonl").read_text("utf-8").splitlines()
    return [*map(json.loads, rows)], np.load(folder / "vectors.npy")


def test_senses_follow_meaning_and_not_capitals(tmp_path, cli):
    for name, lines in ("money", MONEY), ("river", RIVER):
        capitals = [line.replace("bank", "Bank") for line in lines]
        (tmp_path / name).write_text("\n".join(lines + capitals))
    files, output = [tmp_path / "money", tmp_path / "river"], tmp_path / "out"
    printed = cli("usages", "bank", *files, "--senses=2", "--output", output).out
    summary = json.loads((output / "summary.json").read_text("utf-8"))
    assert sorted(sense["uses"] for sense in summary["senses"]) == [[0, 8], [8, 0]]
    assert printed.lower().count("[bank]") == 6
    assert (output / "senses.png").stat().st_size

    first, second = np.split(saved(output)[1], 2)
    [change], norm = summary["change"], np.linalg.norm
    pairs = [1 - a @ b / norm(a) / norm(b) for a in first for b in second]
    a, b = first.mean(0), second.mean(0)
    assert change["mean_distance_of_pairs"] == pytest.approx(np.mean(pairs), abs=1e-5)
    assert change["distance_of_means"] == pytest.approx(1 - a @ b / norm(a) / norm(b), abs=1e-5)


def test_each_use_is_saved_and_no_other_sentence_runs(model_folder, tmp_path, monkeypatch):
    (text := tmp_path / "text").write_text("Playing.\n\nIt rains. Play, play!  No more.\n" * 3)
    embed, run = embedder.embed_window, []
    monkeypatch.setattr(embedder, "embed_window", lambda *x: run.extend(x[2]) or embed(*x))
    monkeypatch.setattr(store, "SAMPLE", 3)
    monkeypatch.setattr(store, "AT_ONCE", 4)
    assert elmo_hf.usages("play", text, tmp_path / "out", model_folder, layers="all")["uses"] == [6]
    assert {" ".join(words).lower() for words in run} == {"play , play !"}

    rows, vectors = saved(tmp_path / "out")
    assert [(x["line"], x["position"]) for x in rows[:3]] == [(3, 0), (3, 2), (6, 0)]
    for row, vector in zip(rows, vectors, strict=True):
        assert row["sentence"][row["start"] : row["end"]].lower() == "play"
        [expected] = elmo_hf.load(model_folder).embed([row["sentence"]])
        np.testing.assert_allclose(vector, expected.vectors[:, row["position"]], atol=1e-5)


def test_one_use_is_enough_and_none_is_an_error(model_folder, tmp_path):
    (text := tmp_path / "text").write_text("play")
    assert len(elmo_hf.usages("play", [text], tmp_path / "one", model_folder)["senses"]) == 1
    for word, message in ("ball", "is not a word of"), ("don't", "is not one word"):
        with pytest.raises(ValueError, match=message):
            elmo_hf.usages(word, text, tmp_path / "none", model_folder)
    assert not (tmp_path / "none").exists()


@pytest.mark.parametrize("pretokenized", [False, True])
def test_the_output_for_one_long_line_grows_with_its_length(pretokenized, model_folder, tmp_path):
    sizes = []
    for count in 100, 400:
        (text := tmp_path / "text").write_text("we play in the yard " * count)
        folder = tmp_path / str(count)
        summary = elmo_hf.usages(
            "play", text, folder, model_folder, senses=1, pretokenized=pretokenized
        )
        assert summary["uses"] == [count]
        assert all(x["sentence"][x["start"] : x["end"]] == "play" for x in saved(folder)[0])
        sizes.append((folder / "usages.jsonl").stat().st_size)
    assert sizes[1] < 4.5 * sizes[0]


def test_a_line_may_be_longer_than_a_sentence_can_be(model_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("elmo_hf.runtime.batching.MAX_SENTENCE_WORDS", 100)
    (text := tmp_path / "text").write_text("It rains all day. " * 1200 + "We play.")
    assert elmo_hf.usages("play", text, tmp_path / "out", model_folder)["uses"] == [1]

"""Scores, sets of labels, rare classes and new classes, from `finetune` to `classify`."""

import json
import random
import warnings

import pytest

import elmo_hf

FILLERS = ["we", "saw", "it", "there", "again", "today"]
QUICK = {"task": "classification", "lstm_size": 24, "epochs": 7}


def texts(*cues, count=24, seed=0):
    """Each has the cues among other words."""
    draws = random.Random(seed)
    return [
        " ".join(draws.sample([*cues, *draws.sample(FILLERS, 3)], 3 + len(cues)))
        for _ in range(count)
    ]


def test_scores_are_learnt_in_their_own_units(tmp_path, cli):
    prices = {"cheap": 100.5, "fair": 500.5, "costly": 900.5}
    rows = [(text, price) for cue, price in prices.items() for text in texts(cue)]
    record = elmo_hf.finetune(rows, rows, tmp_path / "model", **QUICK)
    assert record["measure"] == "pearson"
    scores = elmo_hf.evaluate(rows, tmp_path / "model")
    assert min(scores["pearson"], scores["spearman"]) > 0.9
    assert scores["mae"] <= scores["rmse"] < 100

    (tmp_path / "new.txt").write_text("we saw it costly\n")
    printed = cli("classify", tmp_path / "new.txt", "--model", tmp_path / "model", "--json").out
    assert json.loads(printed)["score"] == pytest.approx(900, abs=200)


def test_a_column_for_each_label_trains_sets(tmp_path):
    sets = [[], ["joy"], ["fear"], ["fear", "joy"]]
    lines = [f"{x},{int('joy' in own)},{int('fear' in own)}\n" for own in sets for x in texts(*own)]
    (data := tmp_path / "data.csv").write_text("text,joy,fear\n" + "".join(lines))
    elmo_hf.finetune(data, data, tmp_path / "model", label_column=["joy", "fear"], **QUICK)
    scores = elmo_hf.evaluate(data, tmp_path / "model")
    assert min(scores["micro_f1"], scores["macro_f1"]) > 0.95
    new = [texts(*own, count=1, seed=1)[0] for own in sets]
    found = elmo_hf.load_classifier(tmp_path / "model").classify(new)
    assert [sorted(x.labels) for x in found] == sets


def test_a_rare_class_is_predicted_where_it_is_likely_enough(tmp_path):
    """Two in five texts with the cue are rare ones, so by accuracy it is best never to say so."""
    cued = [(x, "rare" if n % 5 < 2 else "usual") for n, x in enumerate(["odd today"] * 35)]
    rows = [*cued, *((x, "usual") for x in texts(count=165))]
    record = elmo_hf.finetune(rows, rows, tmp_path, **QUICK)
    assert record["measure"] == "macro_f1"
    found = elmo_hf.load_classifier(tmp_path).classify(["odd today", "we saw it"])
    assert [x.label for x in found] == ["rare", "usual"]


def test_a_new_class_joins_the_trained_head(tmp_path):
    rows = [(text, cue) for cue in ("red", "blue") for text in texts(cue)]
    elmo_hf.finetune(rows, rows, tmp_path / "two", **QUICK)
    more = [*rows, *((text, "amber") for text in texts("amber"))]
    options = {"task": "classification", "model": tmp_path / "two"}
    elmo_hf.finetune(more, more, tmp_path / "still", epochs=1, learning_rate=1e-9, **options)
    still = elmo_hf.load_classifier(tmp_path / "still")
    assert still.model.config.label_names == ["blue", "red", "amber"]
    found = still.classify([text for text, _ in rows])
    assert [max("red", "blue", key=x.probabilities.get) for x in found] == [x for _, x in rows]
    assert elmo_hf.finetune(more, more, tmp_path / "three", epochs=6, **options)["accuracy"] > 0.95


def test_probabilities_are_calibrated_on_a_large_enough_development_set(tmp_path):
    train = [(text, cue) for cue in ("red", "blue") for text in texts(cue)]
    others = {"red": "blue", "blue": "red"}
    dev = [(x, others[y] if n % 4 == 0 else y) for n, (x, y) in enumerate(train * 6)]
    assert elmo_hf.finetune(train, dev, tmp_path, **QUICK)["temperature"] != 1
    found = elmo_hf.load_classifier(tmp_path).classify([text for text, _ in train])
    sureness = [x.probabilities[x.label] for x in found]
    assert sum(sureness) / len(sureness) == pytest.approx(0.75, abs=0.1)


def test_a_good_model_of_one_label_is_not_said_to_have_learnt_nothing(model_folder, tmp_path):
    rows = [(x, own) for own in ([], ["spam"]) for x in texts(*own)]
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*has learnt nothing")
        options = {**QUICK, "model": model_folder, "epochs": 1}
        assert elmo_hf.finetune(rows, rows, tmp_path, **options)["macro_f1"] == 1


@pytest.mark.filterwarnings("ignore:.*has learnt nothing")
def test_the_bag_learns_the_held_out_texts_too(model_folder, tmp_path):
    labels = random.Random(0).choices(["a", "b"], k=60)  # which no other text can reveal
    rows = [(chr(0x4E00 + index), label) for index, label in enumerate(labels)]
    record = elmo_hf.finetune(rows, None, tmp_path, **{**QUICK, "model": model_folder, "epochs": 1})
    assert record["accuracy"] < elmo_hf.evaluate(rows, tmp_path)["accuracy"] == 1

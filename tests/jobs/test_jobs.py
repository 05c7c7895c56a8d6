"""`finetune`, `evaluate`, `pretrain` and `score` as Python functions."""

import csv
import json
import math
import signal
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from datasets import ClassLabel, Dataset, DatasetDict, Features, Sequence, Value
from safetensors.torch import load_file

import elmo_hf

NAMES = ["O", "B-PER", "I-PER", "B-LOC"]
WORDS = [["Ada", "King", "plays", "in", "Rome"], ["Rome", "lost"], ["no"]] * 2
NUMBERS = [[1, 2, 0, 0, 3], [3, 0], [0]] * 2
PAIRS = [(words, [NAMES[n] for n in row]) for words, row in zip(WORDS, NUMBERS, strict=True)]
LINES = ["Let's play", "play in Rome", "", "in play in"] * 5


def dataset(numbers=NUMBERS):
    features = {"tokens": Sequence(Value("string")), "ner_tags": Sequence(ClassLabel(names=NAMES))}
    return Dataset.from_dict({"tokens": WORDS, "ner_tags": numbers}, Features(features))


@pytest.fixture
def labelled(tmp_path):
    text = "".join("".join(map("{} {}\n".format, *pair)) + "\n" for pair in PAIRS)
    (file := tmp_path / "data.conll").write_text(text)
    records = [{"words": tuple(words), "labels": np.array(labels)} for words, labels in PAIRS]
    return [file, str(file), PAIRS, records, dataset(), dataset().with_format("numpy")]


@pytest.fixture
def texts(tmp_path):
    (file := tmp_path / "text.txt").write_text("\n".join(LINES) + "\n")
    split = [*map(elmo_hf.ElmoTokenizer().tokenize, LINES)]
    tables = [Dataset.from_dict({"text": LINES}), Dataset.from_dict({"tokens": split})]
    return [file, str(file), [file], LINES, split, *tables]


def test_any_form_of_labelled_data_trains_the_same_tagger(labelled, model_folder, tmp_path, capsys):
    options = {"model": model_folder, "batch_size": 3, "epochs": 12, "dropout": 0}
    forms = {f"{tmp_path}/{n}": labelled[n] for n in (0, 2, 4)}
    first, *others = (elmo_hf.finetune(x, x, name, **options) for name, x in forms.items())
    printed = capsys.readouterr()
    assert not printed.out and "shards" not in printed.err
    assert first["f1"] == 1
    assert others == [first] * 2
    assert first == json.loads((tmp_path / "0" / "finetuning.json").read_text())
    torch.testing.assert_close(*(load_file(tmp_path / x / "model.safetensors") for x in "04"))


def test_any_form_is_evaluated_as_the_command_does_it(labelled, tagger_folder, cli):
    printed = json.loads(cli("evaluate", labelled[0], "--model", tagger_folder, "--json").out)
    assert printed["support"] == 6
    assert elmo_hf.evaluate(PAIRS, tagger_folder) == printed
    tagger = elmo_hf.load_tagger(tagger_folder)
    assert all(elmo_hf.evaluate(data, tagger) == printed for data in labelled)


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ([PAIRS[0], (["a", "b"], ["O"])], ValueError, "test, row 2: 2 words but 1 labels"),
        ([(["a"], [0])], ValueError, "row 1: .*by name, not number"),
        (dataset([[-1] * len(x) for x in WORDS]), ValueError, "row 1: .*by name, not number"),
        (["Ada lived"], ValueError, "row 1: neither a pair"),
        ([(["Mars"], ["B-STAR"])], ValueError, "test, row 1: unknown label 'STAR'"),
        ([], ValueError, "holds no labelled words"),
        (DatasetDict(test=dataset()), TypeError, "of several splits, choose one"),
    ],
)
def test_wrong_data_is_named(data, error, message, tagger_folder):
    with pytest.raises(error, match=message):
        elmo_hf.evaluate(data, tagger_folder)


@pytest.mark.parametrize(
    ("option", "error", "message"),
    [
        ({"epoch": 1}, TypeError, "no option 'epoch': choose from .*epochs"),
        ({"epochs": 0}, ValueError, "epochs must be a whole number above 0, not 0"),
        ({"batch_size": 2.5}, ValueError, "batch_size must be a whole number"),
        ({"head": "lstm"}, ValueError, "a head for tagging is .*crf.*linear.*not .lstm"),
        ({"unfreeze": "no"}, ValueError, "unfreeze must be True or False"),
    ],
)
def test_a_wrong_option_is_refused_before_any_work(option, error, message, tmp_path):
    with pytest.raises(error, match=message):
        elmo_hf.finetune(PAIRS, PAIRS, tmp_path / "out", **option)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "idle"),
    [
        ({"head": "linear", "dropout": 0.1, "lstm_size": 3}, ["dropout", "lstm_size"]),
        ({"bilm_learning_rate": 1e-4}, ["bilm_learning_rate"]),
        ({"elmo": "none", "unfreeze": True, "cache_mb": 1}, ["cache_mb", "unfreeze"]),
        ({"unfreeze": True, "bilm_learning_rate": 1e-4, "dropout": 0.1, "lstm_size": 3}, []),
    ],
)
def test_an_option_without_effect_gets_a_warning(options, idle, model_folder, tmp_path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        elmo_hf.finetune(PAIRS, PAIRS, tmp_path, model=model_folder, epochs=1, **options)
    assert [str(x.message).split()[0] for x in caught if "no effect" in str(x.message)] == idle


def test_the_command_shows_warnings_in_a_line_each(labelled, model_folder, tmp_path, cli):
    paths = [labelled[0], "--dev", labelled[0], "--model", model_folder, "--output", tmp_path / "o"]
    said = cli("finetune", *paths, "--head=linear", "--lstm-size=3", "--private", "--epochs=1").err
    assert "elmo-hf: warning: lstm_size (--lstm-size) has no effect with the linear head\n" in said
    assert "warning: private (--private) has no effect without --push-to-hub\n" in said


@pytest.mark.parametrize("labels", [["B-PER", "O"], ["PROPN", "NOUN"]])
def test_a_tagger_that_learnt_nothing_says_so(labels, model_folder, tmp_path):
    train = [(["Ada"], [labels[0]]), *[(["Zed", "left"], [labels[1]] * 2)] * 30]
    with pytest.warns(UserWarning, match="has learnt nothing"):
        elmo_hf.finetune(train, [(["Zed", "left"], labels)], tmp_path, model=model_folder, epochs=1)


def test_any_form_of_text_trains_the_same_model(texts, language_model_folder, tmp_path):
    options = {"start_from": language_model_folder, "epochs": 30, "learning_rate": 0.01}
    records = [
        elmo_hf.pretrain(texts[n], f"{tmp_path}/{n}", validation=texts[n], **options)
        for n in (1, 3, 5, 6)
    ]
    before = elmo_hf.score(LINES, language_model_folder).perplexity
    after = elmo_hf.score(LINES, tmp_path / "1").perplexity
    assert after < 0.9 * before
    for record in records:
        assert record["starting_perplexity"] == pytest.approx(before, rel=1e-4)
        assert record["held_out_perplexity"] == pytest.approx(after, rel=0.01)


def test_pretraining_that_learnt_nothing_says_so(texts, language_model_folder, tmp_path, cli):
    options = ["--from", language_model_folder, "--size=small", "--learning-rate=1e-9"]
    printed = cli("pretrain", texts[0], "--output", tmp_path / "out", *options)
    assert "has learnt nothing" in printed.err
    assert "size (--size) has no effect" in printed.err
    assert " after training, and " in printed.out


@pytest.mark.parametrize("in_a_thread", [False, True])
def test_pretraining_leaves_the_process_as_it_was(in_a_thread, language_model_folder, tmp_path):
    def observe():
        subnormal = (torch.tensor(1e-39) * 1).item()
        return subnormal > 0, torch.get_num_threads(), signal.getsignal(signal.SIGINT)

    def train():
        before = observe()
        elmo_hf.pretrain(LINES, tmp_path, start_from=language_model_folder, epochs=20)
        assert before[0]
        assert observe() == before

    with ThreadPoolExecutor(1) as pool:
        pool.submit(train).result() if in_a_thread else train()


def test_any_form_of_text_scores_alike_and_adds_up(texts, language_model_folder, cli):
    first, *others = (elmo_hf.score(text, language_model_folder) for text in texts)
    assert all(other.perplexity == first.perplexity for other in others)
    assert len(first.sentences) == len(LINES)
    log_probs = [[*x.forward, *x.backward] for x in first.sentences if x.words]
    assert first.perplexity == pytest.approx(math.exp(-np.concatenate(log_probs).mean()))
    said = cli("score", texts[0], "--model", language_model_folder).err
    assert f"perplexity {first.perplexity:.1f}, over 45 words, of which 5 are unknown" in said
    table = Dataset.from_dict({"one": LINES, "other": LINES[::-1]})
    with pytest.raises(
        ValueError, match=r"row 1: .*the columns are one, other: choose with --text-column"
    ):
        elmo_hf.score(table, language_model_folder)
    assert (
        elmo_hf.score(table, language_model_folder, text_column="one").perplexity
        == first.perplexity
    )


def test_a_string_in_a_list_is_a_text_and_never_a_file(texts, language_model_folder, tmp_path):
    [result] = elmo_hf.score([texts[1]], language_model_folder).sentences
    assert "".join(result.words) == texts[1]
    with pytest.raises(ValueError, match=r"give each as a pathlib\.Path"):
        elmo_hf.pretrain([texts[1]], tmp_path / "out")


def test_the_table_of_words_has_the_surprisal_of_each(language_model_folder, tmp_path, cli):
    (file := tmp_path / "text").write_text('play " in\n\naardvark\n')
    printed = cli("score", file, "--model", language_model_folder, "--tsv").out
    rows = list(csv.DictReader(printed.splitlines(), delimiter="\t"))
    places = [(row["line"], row["position"], row["word"]) for row in rows]
    assert places == [("0", "0", "play"), ("0", "1", '"'), ("0", "2", "in"), ("2", "0", "aardvark")]
    found = [[float(row[f"{x}_surprisal"]) for x in ("forward", "backward")] for row in rows]
    sentences = elmo_hf.score(file, language_model_folder).sentences
    np.testing.assert_allclose(found, np.concatenate([x.surprisal for x in sentences]), atol=1e-4)
    assert found[0][0] == pytest.approx(-sentences[0].forward[0] / math.log(2), abs=1e-4)
    assert found[0][1] == pytest.approx(-sentences[0].backward[1] / math.log(2), abs=1e-4)

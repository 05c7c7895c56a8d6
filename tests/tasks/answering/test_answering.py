import json

import pandas as pd
import pytest
from datasets import Dataset

import elmo_hf
from elmo_hf.tasks import task_named
from elmo_hf.tasks.answering import windows
from elmo_hf.tasks.answering.metrics import answer_agreement
from elmo_hf_settings.reading import ReadOptions

from support.shared import SHARED, needs_shared
from support.task_data import RECORDS, question, trained, write_jsonl

TASK = task_named("answering")
PASSAGE = "Ada left Rome. In Rome it rained."
ROWS = [
    {"id": "a", "question": "Where did it rain?", "text": ["Rome", "In Rome"], "starts": [18, 15]},
    {"id": "b", "question": "Why?", "text": [], "starts": []},
]
TARGETS = [[("Rome", 18), ("In Rome", 15)], []]


@pytest.fixture
def folder(tmp_path_factory):
    return trained("answering", tmp_path_factory)


def read(source, **options):
    return TASK.read(source, "data", ReadOptions(**options), None)


def squad():
    def answers(row):
        pairs = zip(row["text"], row["starts"], strict=True)
        return [{"text": text, "answer_start": start} for text, start in pairs]

    questions = [
        {
            "id": x["id"],
            "question": x["question"],
            "answers": answers(x),
            "is_impossible": not x["text"],
        }
        for x in ROWS
    ]
    return {
        "version": "2",
        "data": [{"title": "A", "paragraphs": [{"context": PASSAGE, "qas": questions}]}],
    }


def test_squads_json_and_the_layout_of_datasets_read_alike(tmp_path):
    records = [
        {**x, "context": PASSAGE, "answers": {"text": x["text"], "answer_start": x["starts"]}}
        for x in ROWS
    ]
    dataset = Dataset.from_list(records).remove_columns(["text", "starts"])
    (tmp_path / "one-line.json").write_text(json.dumps(squad()))
    (tmp_path / "indented.json").write_text(json.dumps(squad(), indent=2))
    write_jsonl(tmp_path / "rows.jsonl", dataset)
    dataset.to_parquet(tmp_path / "rows.parquet")
    pd.DataFrame(list(dataset)).to_csv(tmp_path / "rows.csv")
    for source in [*tmp_path.iterdir(), dataset, dataset.to_pandas(), list(dataset)]:
        data = read(source)
        assert [x.input for x in data.examples] == [(x["question"], PASSAGE) for x in ROWS]
        assert [x.target for x in data.examples] == TARGETS
        assert "2 questions on 1 passages; 1 are unanswerable" in data.summary


@needs_shared
def test_squads_development_set_is_read_whole():
    data = read(SHARED / "data" / "questions" / "dev-v1.1.json.gz")
    assert len(data.examples) == 10_570
    assert not data.options["null_answer"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"answers": None}, "row 2: 'answers' is missing"),
        ({"question": 3}, "row 2: .*must both be text"),
    ],
)
def test_a_wrong_question_is_named(changes, message):
    right = question("Who?", PASSAGE, "Ada")
    with pytest.raises(ValueError, match=message):
        read([right, right | changes])


@pytest.mark.parametrize(
    ("answers", "guess", "exact_match", "f1"),
    [
        (["The Cat!"], "a cat", 1, 1),
        (["black cat", "big black cat"], "big black dog", 0, 2 / 3),
        (["no no yes"], "no", 0, 0.5),
        (["cat"], "", 0, 0),
        ([], "", 1, 1),
        ([], "cat", 0, 0),
    ],
)
def test_the_scores_follow_squads_rules(answers, guess, exact_match, f1):
    expected = {"exact_match": exact_match, "f1": pytest.approx(f1), "support": 1}
    assert answer_agreement([answers], [guess]) == expected


def test_an_unanswerable_question_is_learnt(folder, tmp_path, cli):
    [answer] = elmo_hf.load_answerer(folder).answer([("Why?", "Ada loved Rome.")])
    assert (answer.text, answer.start, answer.end) == ("", 0, 0)
    assert 0.5 < answer.score <= 1
    (tmp_path / "text").write_text("Ada loved Rome.")
    assert "No answer" in cli("answer", tmp_path / "text", "--question=Why?", "--model", folder).out


def test_going_on_with_answerable_questions_keeps_the_means_to_give_none(folder, tmp_path):
    rows = [x for x in RECORDS["answering"][:6] if x["answers"]]
    elmo_hf.finetune(rows, rows, tmp_path, task="answering", model=folder, epochs=1)
    assert next(elmo_hf.load_answerer(tmp_path).answer([("Why?", "Ada loved Rome.")])).text == ""


def test_a_long_passage_gives_the_best_answer_of_its_windows(folder, monkeypatch):
    monkeypatch.setattr(windows, "WINDOW_WORDS", 4)
    monkeypatch.setattr(windows, "OVERLAP", 0)
    parts = [". . . .", "Ada loved Rome.", ". . . .", "Lise loved Oslo."]
    answerer = elmo_hf.load_answerer(folder)
    [whole] = answerer.answer([("Where?", passage := " ".join(parts))])
    assert whole.text == passage[whole.start : whole.end]
    assert whole.text in ("Rome", "Oslo")
    assert 0 < whole.score < 0.9  # since the two share the probability


def test_a_passage_past_the_limit_of_a_sentence_is_answered(folder, monkeypatch):
    monkeypatch.setattr("elmo_hf.runtime.batching.MAX_SENTENCE_WORDS", 1500)
    passage = "Ada loved Rome. " * 600
    [answer] = elmo_hf.load_answerer(folder).answer([("Who?", passage)])
    assert answer.text == passage[answer.start : answer.end]


@pytest.mark.parametrize(("first", "last"), [(0, 0), (950, 960), (850, 1050), (2499, 2499)])
def test_an_answer_anywhere_in_a_long_passage_is_trained_on(first, last):
    words = [f"w{n}" for n in range(2500)]
    data = read([question("What?", " ".join(words), " ".join(words[first : last + 1]))])
    items = TASK.encode(data.examples, elmo_hf.ElmoTokenizer(), elmo_hf.ElmoConfig(**data.options))
    assert items
    for item in items:
        both = item.texts[0] + item.texts[1]
        assert [both[position] for position in item.labels] == [words[first], words[last]]


def test_the_command_answers_squads_json_by_id(folder, tmp_path, cli):
    (tmp_path / "squad.json").write_text(json.dumps(squad()))
    rows = [
        *map(json.loads, cli("answer", tmp_path / "squad.json", "--model", folder).out.splitlines())
    ]
    assert [(x["id"], x["question"]) for x in rows] == [(x["id"], x["question"]) for x in ROWS]
    assert all(x["answer"] == PASSAGE[x["start"] : x["end"]] for x in rows)


def test_a_passage_needs_a_question(folder, tmp_path, cli):
    (file := tmp_path / "text.txt").write_text("Ada loved Rome.\nThen she left.\n")
    assert "--question" in cli("answer", file, "--model", folder, status=1).err
    too_long = "--question=" + "why " * 1001
    assert "at most 1,000 words" in cli("answer", file, too_long, "--model", folder, status=1).err


def test_an_empty_question_or_passage_has_no_answer_and_a_score_of_0(folder, tmp_path, cli):
    text = "Ada loved Rome."
    pairs = [("", text), ("Where?", ""), (" ", "\n"), ("Where?", text)]
    rows = [x.to_dict() for x in elmo_hf.load_answerer(folder).predict(pairs)]
    pd.DataFrame(pairs, columns=["question", "context"]).to_csv(tmp_path / "a.csv", index=False)
    printed = cli("answer", tmp_path / "a.csv", "--model", folder).out
    for *empty, last in rows, map(json.loads, printed.splitlines()):
        assert [(x["answer"], x["start"], x["end"], x["score"]) for x in empty] == [
            ("", 0, 0, 0)
        ] * 3
        assert last["answer"] == "Rome"

    (tmp_path / "text").write_text(text)
    printed = cli("answer", tmp_path / "text", "--question=", "--model", folder).out
    assert "No answer, score 0.00" in printed


def test_an_empty_question_cannot_be_learnt_or_scored(folder):
    with pytest.raises(ValueError, match=r"holds no questions.* left out for being empty"):
        elmo_hf.evaluate([question("", PASSAGE, "Ada")], folder)

"""Whole collections through `tag`, `classify`, `embed` and `score`."""

import io
import itertools
import tracemalloc

import pandas as pd
import pytest

import elmo_hf
from elmo_hf.runtime import batching
from elmo_hf_settings.reading import ReadOptions

from support.files import as_json_lines, as_table, from_json_lines, written
from support.models import MODELS, save

TEXTS = ['Ada said "go, now". We went.', "", "=1+1\nin Rome"]
IDS = ["a", "b/c", "007"]


@pytest.fixture(scope="module")
def folders(tagger_folder, model_folder, language_model_folder, tmp_path_factory):
    classifier = save(MODELS["classifier"](), tmp_path_factory.mktemp("classifier"))
    return {
        "tag": tagger_folder,
        "classify": classifier,
        "embed": model_folder,
        "score": language_model_folder,
    }


@pytest.fixture(params=["tag", "classify", "embed", "score"])
def run(request, folders, tmp_path, cli):
    def results(*arguments):
        output = tmp_path / "out.jsonl"
        cli(request.param, *arguments, "--model", folders[request.param], "--output", output)
        return from_json_lines(output.read_text("utf-8"))

    return results


def letters(row):
    return "".join(row["words"] if "words" in row else row["text"].split())


@pytest.mark.parametrize("name", ["in.jsonl", "in.csv", "in.tsv", "in.parquet", "in.json"])
def test_each_record_gives_one_result_with_its_id(name, run, tmp_path):
    frame, path = pd.DataFrame({"id": IDS, "text": TEXTS}), tmp_path / name
    if name.endswith("sv"):
        frame.to_csv(path, index=False, sep="," if name == "in.csv" else "\t")
    elif name == "in.parquet":
        frame.to_parquet(path)
    else:
        frame.to_json(path, orient="records", lines=name == "in.jsonl")
    rows = run(path)
    assert [row["id"] for row in rows] == IDS
    assert [letters(row) for row in rows] == ["".join(text.split()) for text in TEXTS]


def test_several_files_and_their_folder_give_results_that_name_their_file(run, tmp_path):
    files = [
        written(tmp_path / "in" / "a.txt", "One\nTwo\n"),
        written(tmp_path / "in" / "b.csv", "text\nThree\n"),
    ]
    rows = run(*files)
    assert rows == run(tmp_path / "in")
    assert [letters(row) for row in rows] == ["One", "Two", "Three"]
    places = [row.get("id") or f"{row['file']}:{row['line']}" for row in rows]
    assert [place.rpartition(":")[0] for place in places] == [str(files[n]) for n in (0, 0, 1)]
    assert len(set(places)) == 3


def test_records_come_from_standard_input_too(run, monkeypatch):
    data = as_json_lines([{"id": 7, "Satz": "Es regnet"}]).encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))
    assert [(str(row["id"]), letters(row)) for row in run()] == [("7", "Esregnet")]


def test_no_records_give_no_results(run, tmp_path):
    assert run(written(tmp_path / "in.csv", "id,text\n")) == []


@pytest.mark.parametrize("name", ["tag", "classify", "score"])
@pytest.mark.parametrize(("output", "separator"), [("out.csv", ","), ("out.tsv", "\t")])
def test_a_table_of_results_opens_in_pandas(name, output, separator, folders, tmp_path, cli):
    source = written(tmp_path / "in.csv", as_table([("id", "text"), *zip(IDS, TEXTS, strict=True)]))
    cli(name, source, "--model", folders[name], "--output", tmp_path / output)
    frame = pd.read_csv(tmp_path / output, sep=separator, dtype=str, keep_default_na=False)
    assert list(frame["id"]) == IDS
    assert not any(cell.startswith("=") for cell in frame.to_numpy().flat)


def test_a_record_without_an_id_has_its_file_and_line(folders, tmp_path, cli):
    source = written(tmp_path / "in.csv", as_table([["text"], *([text] for text in TEXTS[::-1])]))
    for name in "tag", "classify":
        rows = from_json_lines(cli(name, source, "--model", folders[name], "--json").out)
        assert [(x["file"], x["line"]) for x in rows] == [(str(source), n) for n in (2, 4, 5)]


def test_a_records_entities_have_offsets_in_its_own_text(tagger_folder, tmp_path, cli):
    source = written(tmp_path / "in.jsonl", as_json_lines({"text": text} for text in TEXTS))
    rows = from_json_lines(cli("tag", source, "--model", tagger_folder).out)
    assert [row["text"] for row in rows] == TEXTS
    assert rows[2]["entities"]
    for row in rows:
        assert all(row["text"][x["start"] : x["end"]] == x["text"] for x in row["entities"])


def test_each_files_offsets_and_lines_begin_anew(tagger_folder, tmp_path, cli):
    source = written(tmp_path / "in.txt", "One\nTwo\n")
    rows = from_json_lines(cli("tag", source, source, "--model", tagger_folder, "--json").out)
    assert [(row["line"], row["start"]) for row in rows] == [(1, 0), (2, 4)] * 2


def test_results_come_before_an_endless_collection_ends(folders, monkeypatch):
    monkeypatch.setattr(batching, "WINDOW_WORDS", 50)
    predictors = elmo_hf.load_tagger(folders["tag"]), elmo_hf.load_classifier(folders["classify"])
    for predictor, text in itertools.product(predictors, ["It rained", ""]):
        records = ({"id": number, "text": text} for number in itertools.count())
        document, _ = next(predictor.predict_documents(records, ReadOptions()))
        assert document.id == 0


@pytest.mark.parametrize("name", ["tag", "classify", "embed", "score"])
def test_memory_stays_flat_at_ten_times_the_size(name, folders, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(batching, "WINDOW_WORDS", 200)
    monkeypatch.setattr("elmo_hf.io.files.SAMPLE", 50)
    output = tmp_path / "out.jsonl"

    def peak(records):
        rows = ({"id": number, "text": "Rain", "note": "x" * 2000} for number in range(records))
        source = written(tmp_path / "in.jsonl", as_json_lines(rows))
        tracemalloc.start()
        cli(name, source, "--model", folders[name], "--output", output)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(10_000) < 1.5 * peak(1000)

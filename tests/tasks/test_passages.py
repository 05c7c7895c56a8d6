"""Wrapped text is read in whole sentences, by default and by every way in."""

import json
import textwrap

import pytest

import elmo_hf
from elmo_hf.tasks.runner import Runner
from elmo_hf_settings.tasks import TASKS

from support.models import random_tagger
from support.task_data import trained, write_jsonl

PARAGRAPH = (
    "When the harbour froze, the owner Maria Lindqvist wrote to the Bank of England. She had met "
    "its governor in New York, and he had liked her."
)
HEADLINES = "Prize goes to Ada Lovelace\nAlan Turing visits London\n"
WRAPPED = f"{HEADLINES}\n{textwrap.fill(PARAGRAPH, 40)}\n"


def rows_of(printed):
    return [json.loads(line) for line in printed.out.splitlines()]


@pytest.fixture
def sentences_read(monkeypatch):
    """Give a function that makes a call, and returns the sentences that a model read in it."""
    seen = set()

    def recording(method):
        def record(self, batch):
            seen.update("".join(words) for words in batch.sentences)
            return method(self, batch)

        return record

    def during(call, *arguments, **options):
        seen.clear()
        list(call(*arguments, **options))
        return set(seen)

    for name in "run", "arguments":  # a resolver calls its model in parts, and not through `run`
        monkeypatch.setattr(Runner, name, recording(getattr(Runner, name)))
    return during


@pytest.mark.parametrize("task", ["tagging", "roles", "coreference"])
def test_a_model_reads_whole_sentences(task, sentences_read, tmp_path, tmp_path_factory, cli):
    def unspaced(sentences):
        return {"".join(sentence.split()) for sentence in sentences} - {""}

    folder, prose = trained(task, tmp_path_factory), PARAGRAPH.replace(". ", ".\n").splitlines()
    right, all_wrapped = unspaced(HEADLINES.splitlines() + prose), unspaced([HEADLINES, *prose])
    predict = getattr(elmo_hf, TASKS[task].loader)(folder).predict
    assert sentences_read(predict, [WRAPPED]) == right
    assert sentences_read(predict, [WRAPPED], wrapped=True) == all_wrapped
    assert unspaced(WRAPPED.splitlines()[:4]) < sentences_read(predict, [WRAPPED], wrapped=False)

    (file := tmp_path / "text.txt").write_text(WRAPPED)
    command = [cli, TASKS[task].command, file, "--model", folder]
    assert sentences_read(*command) == right
    assert sentences_read(*command, "--wrapped") == all_wrapped
    assert sentences_read(*command, "--lines") == unspaced(WRAPPED.splitlines())


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_rows_of_wrapped_files_have_their_own_lines_and_offsets(ending, tmp_path, cli):
    text, file = WRAPPED.replace("\n", ending), tmp_path / "text.txt"
    file.write_bytes(text.encode())
    rows = rows_of(cli("tag", file, file, "--json"))
    entities = [entity for row in rows for entity in row["entities"]]
    assert [row["line"] for row in rows] == [1, 2, 4, 6] * 2
    assert all(text[x["start"] : x["end"]] == x["text"] for x in rows + entities)
    assert {"Ada Lovelace", "Alan Turing", f"Maria{ending}Lindqvist"} <= {
        x["text"] for x in entities
    }


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_marked_text_shows_any_line_ending_as_a_new_line(ending, tmp_path, cli):
    (file := tmp_path / "text.txt").write_bytes(f"Ada sang.{ending * 2}Tom left.".encode())
    shown = cli("analyse", file, "--tasks", "entities", "--format", "text")
    assert "[Ada PER] sang.\n\n[Tom PER] left." in shown.out


def test_a_record_is_unwrapped_unless_it_is_taken_as_a_line(tmp_path, cli):
    file = write_jsonl(tmp_path / "rows.jsonl", [{"text": WRAPPED}])
    [by_default], [as_a_line] = (rows_of(cli("tag", file, *x)) for x in ([], ["--lines"]))
    assert "Maria\nLindqvist" in [x["text"] for x in by_default["entities"]]
    assert not any("\n" in x["text"] for x in as_a_line["entities"])


def test_lines_and_wrapped_exclude_each_other(tagger_folder, cli):
    assert "exclude each other" in cli("tag", "--lines", "--wrapped", status=1).err
    with pytest.raises(ValueError, match="exclude each other"):
        elmo_hf.load_tagger(tagger_folder).predict([WRAPPED], lines=True, wrapped=True)


def test_a_language_holds_for_one_call(tagger_folder):
    tagger, text = elmo_hf.load_tagger(tagger_folder), "Das kostet ca. Fünf bzw. Sechs Euro."
    assert len(next(tagger.tag([text], language="de")).sentences) == 1
    assert len(next(tagger.tag([text])).sentences) > 1


def test_a_model_of_characters_reads_a_long_protein_whole():
    model = random_tagger(word_feature_vocab_size=0)
    [result] = elmo_hf.Tagger(model, elmo_hf.ElmoTokenizer(split="characters")).tag(["MKV" * 400])
    assert [len(sentence.words) for sentence in result.sentences] == [1200]

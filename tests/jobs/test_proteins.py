"""Proteins are read as residues by every job."""

import json

import pytest
from transformers import AutoTokenizer

import elmo_hf

from support.files import written

PROTEINS = {"P1": "MKTAYIAKQRQI", "P2": "AYIAKQRMKT", "P3": "MKTAYIAKQRQIMK"}
LABELS = {id_: "".join("HEC"[ord(x) % 3] for x in text) for id_, text in PROTEINS.items()}
FASTA = "".join(f">{id_} zebra\n{x[:8].lower()}\n{x[8:]}\n" for id_, x in PROTEINS.items())
TWO_LINES = "".join(f">{id_}\n{text}\n{LABELS[id_]}\n" for id_, text in PROTEINS.items())
PAIRS = list(zip(PROTEINS.values(), LABELS.values(), strict=True))
RECORDS = [{"words": list(text), "labels": list(labels)} for text, labels in PAIRS]


@pytest.mark.filterwarnings("ignore:.*learnt nothing")
@pytest.mark.parametrize("parent", [None, "language_model_folder"])
def test_a_model_of_fasta_remembers_that_it_reads_residues(parent, tmp_path, request, cli):
    source, folder = written(tmp_path / "p.txt", f"My proteins\n{FASTA}"), tmp_path / "out"
    start = parent and request.getfixturevalue(parent)
    record = elmo_hf.pretrain(source, folder, validation=[PROTEINS["P1"]], start_from=start)
    assert record["words"] == sum(map(len, PROTEINS.values()))
    tokenizer = AutoTokenizer.from_pretrained(folder)
    assert tokenizer.tokenize("MKT") == ["M", "K", "T"]
    assert set("MKTAYIQR") <= set(tokenizer.vocabulary)
    assert "zebra" not in tokenizer.vocabulary

    rows = [
        json.loads(x)
        for x in cli("score", source, "--model", folder, "--json").out.split("\n")[:-1]
    ]
    assert {row["id"]: "".join(row["words"]) for row in rows} == PROTEINS
    assert rows[0]["perplexity"] == pytest.approx(record["held_out_perplexity"], rel=1e-3)
    [gap] = elmo_hf.likeliest_words(["MK_AY"], folder, top=3)
    assert len(gap.backward) == 3

    if parent:  # a protein on each line needs no option now
        again = elmo_hf.pretrain([*PROTEINS.values()], tmp_path / "again", start_from=folder)
        assert again["recipe"]["split"] == "characters"


def test_pretraining_takes_no_protein_for_a_word_and_no_text_for_a_protein(tmp_path):
    with pytest.raises(ValueError, match="give --split characters"):
        elmo_hf.pretrain([*PROTEINS.values()], tmp_path / "out")
    files = [written(tmp_path / "p.fasta", FASTA), written(tmp_path / "notes.txt", "Some notes")]
    with pytest.raises(ValueError, match=r"only one of .*p\.fasta and .*notes\.txt is FASTA"):
        elmo_hf.pretrain(files, tmp_path / "out")


@pytest.mark.parametrize(
    "files",
    [
        {"train.fasta": TWO_LINES},
        {"train.3line": TWO_LINES},
        {
            "train_sequences.fasta": FASTA + ">P4\nMK\n",
            "train_labels.fasta": "".join(f">{x} SET=train\n{y}\n" for x, y in LABELS.items()),
        },
        {"train.csv": "pdb,seq,sst8,sst3\n" + "".join(f"1A,{x},{x},{y}\n" for x, y in PAIRS)},
        {"train.tsv": "".join(f"{x}\t{y}\n" for x, y in PAIRS)},
        {"t.jsonl": "\n".join(json.dumps({"sequence": x, "labels": list(y)}) for x, y in PAIRS)},
    ],
)
def test_each_residue_gets_its_label(files, tmp_path):
    paths = [written(tmp_path / name, text) for name, text in files.items()]
    assert elmo_hf.read(paths[0], task="tagging").records == RECORDS


@pytest.mark.parametrize(
    ("proteins", "labels", "message"),
    [
        (FASTA, None, "line 1: 'P1' has no labels"),
        (TWO_LINES + ">P4\nMKT\nCC\n", None, "line 10: 3 words but 2 labels"),
        (TWO_LINES + ">P4\nMKT\n", None, "line 10: 'P4' must have one line of residues and one"),
        (FASTA, ">P9\nCC\n", "line 1: 'P9' is repeated, or is not in"),
        (">A\nMK\n>B\nMK\n", ">A SET=train\nCC\n>B SET=test\nCC\n", "line 3: .* test and train"),
    ],
)
def test_labels_that_do_not_fit_are_refused(proteins, labels, message, tmp_path):
    paths = [written(tmp_path / "a.fasta", proteins)]
    paths += [written(tmp_path / "b.fasta", labels)] if labels else []
    with pytest.raises(ValueError, match=message):
        elmo_hf.read(paths, task="tagging", input_format="parallel" if labels else None)


def test_a_tagger_of_residues_labels_fasta_and_raw_proteins(model_folder, tmp_path, cli):
    source, folder = written(tmp_path / "p.fasta", TWO_LINES), tmp_path / "out"
    elmo_hf.finetune(source, source, folder, model=model_folder, epochs=8, lstm_size=16)
    assert elmo_hf.evaluate(source, folder)["f1"] > 0.65  # always H would give 0.42
    printed = cli("tag", written(tmp_path / "new.fasta", FASTA), "--model", folder).out
    assert [json.loads(line)["id"] for line in printed.splitlines()] == list(PROTEINS)
    [result] = elmo_hf.load_tagger(folder).tag(["MKT"])
    assert result.sentences[0].words == ["M", "K", "T"]

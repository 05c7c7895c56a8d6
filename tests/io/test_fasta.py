import gzip
import textwrap

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import elmo_hf
from elmo_hf.io.documents import read_documents
from elmo_hf_settings.reading import ReadOptions

FASTA = ">sp|P1|HBA_HUMAN A protein\r\nMVLS\r\npadk\r\n\r\n>Q2/1-3 part\r\nAC D\r\n"
PROTEINS = {"P1": "MVLSPADK", "Q2/1-3": "ACD"}


@given(st.lists(st.text("ACdeX*", min_size=1, max_size=30), max_size=4), st.integers(1, 9))
def test_wrapping_and_case_change_nothing(tmp_path, proteins, width):
    lines = [
        x for n, text in enumerate(proteins) for x in [f">p{n} x", *textwrap.wrap(text, width)]
    ]
    (tmp_path / "in.fasta").write_text("\n".join(lines))
    documents = read_documents(tmp_path / "in.fasta", ReadOptions(), ["fasta"])
    found = [(document.id, "".join(document.text)) for document in documents]
    assert found == [(f"p{n}", text.upper()) for n, text in enumerate(proteins)]


@pytest.mark.parametrize("pooling", [None, "mean"])
@pytest.mark.parametrize("name", ["out.npz", "out.h5"])
def test_each_id_gets_the_array_of_its_residues(name, pooling, model_folder, tmp_path, cli):
    (source := tmp_path / "in.gz").write_bytes(gzip.compress(FASTA.encode()))
    options = ["--layers=sum", *[f"--pooling={pooling}"] * bool(pooling)]
    cli("embed", source, "--model", model_folder, "--output", tmp_path / name, *options)
    with (np.load if name == "out.npz" else h5py.File)(tmp_path / name) as stored:
        assert len(stored) == 2
        for id_, residues in PROTEINS.items():
            expected = elmo_hf.load(model_folder).embed([[*residues]])[0].vectors.sum(0)
            found = stored[id_ if name == "out.npz" else id_.replace("/", "_")][...]
            np.testing.assert_allclose(found, expected.mean(0) if pooling else expected, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">sp|A|x\nMK\n>A\nMK\n", "line 3: the id 'A' is repeated: line 1"),
        (">A\n>B\nMK\n", "line 1: 'A' has no residues"),
        (">\nMK\n", "line 1: a header without an id"),
        ("MK\n>A\nMK\n", "line 1: FASTA begins with a header"),
        (">A\nMK\nM3K\n", "line 3: '3' is not a residue"),
    ],
)
def test_a_fault_is_reported_with_its_place(text, message, tmp_path):
    (tmp_path / "in.fasta").write_text(text)
    with pytest.raises(ValueError, match=f"in.fasta, {message}"):
        elmo_hf.embed_file(tmp_path / "in.fasta", tmp_path / "out.npz")


@pytest.mark.parametrize(
    "text",
    [
        "# From the lab's database\n>P1 first\nMKTAYIAKQRQI\n",
        ">P1\nMKTAYIAKQR QI\n",
        "> P1\nMKTAYIAKQR\nQI\n",
        ">P1;P1\nA line about it\n MKTAYIAKQR QI*\n",
        "My proteins, March\n\n>P1\nMKTAYIAKQR\nQI\n",
        ">P1\nMKTAYIAKQRQI\nCCHHHHHHEECC\n",
    ],
)
def test_proteins_are_known_under_any_name(text, model_folder, tmp_path):
    (tmp_path / "in.txt").write_text(text)
    elmo_hf.embed_file(tmp_path / "in.txt", tmp_path / "out.npz", model_folder, layers="top")
    assert {key: len(x) for key, x in np.load(tmp_path / "out.npz").items()} == {"P1": 12}


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("> He wrote\nI agree.", None),
        (">Hi\nyes", "text"),
        ("> Hi\nYes", "text"),
        ("> Coming?\nyes", None),
        (">Coming?\nI SAID NO", None),
    ],
)
def test_quoted_mail_is_still_text(text, kind, model_folder, tmp_path):
    (tmp_path / "in").write_text(text)
    elmo_hf.embed_file(tmp_path / "in", tmp_path / "out.npz", model_folder, input_format=kind)
    assert list(np.load(tmp_path / "out.npz")) == ["0", "1"]


def test_a_reply_under_a_greeting_is_text(tmp_path):
    (tmp_path / "mail").write_text("Hello\n>Coming?\nYES\n")
    assert len(list(read_documents(tmp_path / "mail", ReadOptions()))) == 3


def test_concat_puts_the_layers_side_by_side(model_folder):
    embedder = elmo_hf.load(model_folder)
    for sentence in "Let's play", "":
        [stack], [joined] = (embedder.embed([sentence], layers) for layers in ("all", "concat"))
        np.testing.assert_array_equal(joined.vectors, np.hstack(stack.vectors))

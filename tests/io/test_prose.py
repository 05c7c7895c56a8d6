"""Web pages and e-mails are read as their text, and a result may lie beside what it came from."""

from email.message import EmailMessage

import numpy as np
import pytest

from elmo_hf.io.documents import read_documents
from elmo_hf_settings.reading import ReadOptions

from support.files import written

PAGE = """<!DOCTYPE html>
<style>p { color: red }</style><script>var name = "Bob";</script>
<h1>News</h1><p>Hans M&uuml;ller
left <a href="/rome">Rome</a>.</p>"""


def lines_of(path, **options):
    return [x.text for x in read_documents(path, ReadOptions(**options)) if x.text]


@pytest.mark.parametrize("name", ["a.html", "a"])
def test_a_page_gives_its_text(name, tmp_path):
    assert lines_of(written(tmp_path / name, PAGE)) == ["News", "Hans Müller left Rome."]
    assert lines_of(tmp_path / name, input_format="text") == PAGE.splitlines()


@pytest.mark.parametrize("transfer", ["quoted-printable", "base64", "8bit"])
@pytest.mark.parametrize(
    ("body", "kind"), [("Hans Müller left.", "plain"), ("<p>Hans Müller left.", "html")]
)
def test_a_mail_gives_its_subject_and_its_body(transfer, body, kind, tmp_path):
    message = EmailMessage()
    message["Subject"], message["To"] = "Grüße", "someone@example.org"
    message.set_content(body, subtype=kind, charset="latin-1", cte=transfer)
    (path := tmp_path / "a.eml").write_bytes(bytes(message))
    assert lines_of(path) == ["Grüße", "Hans Müller left."]
    message.add_attachment(b"\0", maintype="image", subtype="png")
    path.write_bytes(bytes(message))
    with pytest.warns(UserWarning, match="has attachments, which are not read"):
        assert lines_of(path) == ["Grüße", "Hans Müller left."]


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".txt", ".html", ".conll"])
def test_a_result_in_the_folder_is_replaced_and_an_input_is_not(
    suffix, tagger_folder, tmp_path, cli
):
    written(tmp_path / "b.txt", "Ada left Rome.\n")
    command = ["tag", tmp_path, "--model", tagger_folder, "--output"]
    cli(*command, output := tmp_path / f"names{suffix}")
    first = output.read_text()
    cli(*command, output)
    assert output.read_text() == first

    own = {".jsonl": '{"text": "Eve"}\n', ".csv": "text\nEve\n", ".html": PAGE}.get(suffix, "Eve\n")
    written(output, own)
    assert "is the input" in cli(*command, output, status=1).err
    assert output.read_text() == own


def test_vectors_may_be_written_again_beside_their_texts(model_folder, tmp_path, cli):
    written(tmp_path / "a.txt", "Ada left Rome.\n")
    for _ in range(2):
        cli("embed", tmp_path, "--model", model_folder, "--output", tmp_path / "vectors.npz")
    assert len(np.load(tmp_path / "vectors.npz")) == 1

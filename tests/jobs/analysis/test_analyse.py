import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import elmo_hf
from elmo_hf.model.bilm import BiLm

from support.task_data import trained

STORY = "Ada Lovelace joined a London-based firm.\nShe wrote <b> a program for it.\n"
TEXTS = [STORY, "", "Tom met his aunt in Rome. They walked home."]


@pytest.fixture(scope="module")
def analyser():
    return elmo_hf.load_analyser()


def test_each_head_gives_what_it_gives_alone(analyser):
    found = list(analyser.analyse(TEXTS))
    entities = [x.entities for x in elmo_hf.load_tagger().tag(TEXTS)]
    assert [x.entities for x in found] == entities
    assert [x.score for x in found[0].entities] == pytest.approx(
        [x.score for x in entities[0]], abs=1e-5
    )
    assert [x.frames for x in found] == [
        x.frames for x in elmo_hf.load_role_labeller().label(TEXTS)
    ]
    assert [x.clusters for x in found] == [
        x.clusters for x in elmo_hf.load_resolver().resolve(TEXTS)
    ]
    for analysis, tagged in zip(found, elmo_hf.load_tagger("pos").tag(TEXTS), strict=True):
        pairs = [[(x.text, x.pos) for x in sentence.words] for sentence in analysis.sentences]
        assert pairs == tagged.labelled_words()
    assert found[0].entities and found[0].frames and found[0].clusters


def test_heads_on_one_bilm_share_its_pass_and_another_has_its_own(tmp_path_factory, monkeypatch):
    rows, forward = Counter(), BiLm.forward

    def counting(self, char_ids, *others, **options):
        rows[self] += len(char_ids)
        return forward(self, char_ids, *others, **options)

    own = trained("roles", tmp_path_factory)
    [alone] = elmo_hf.load_role_labeller(own).label([STORY])
    monkeypatch.setattr(BiLm, "forward", counting)
    elmo_hf.analyse([STORY])
    assert list(rows.values()) == [2]
    rows.clear()
    [analysis] = elmo_hf.analyse([STORY], models=own)
    assert list(rows.values()) == [2, 2]
    assert analysis.frames == alone.frames  # although it keeps London-based whole
    assert "London" in [word.text for word in analysis.words]


def test_layers_that_do_not_fit_in_memory_give_the_same(analyser, monkeypatch):
    expected = list(analyser.analyse(TEXTS))
    monkeypatch.setattr("elmo_hf.jobs.analysis.shared_pass.CACHE_BYTES", 0)
    monkeypatch.setattr("elmo_hf.runtime.batching.WINDOW_WORDS", 5)
    assert list(analyser.analyse(TEXTS)) == expected


@settings(max_examples=15)
@given(st.lists(st.sampled_from(["Ada", "she", "ran", ". ", " ", "\r\n", "-", "😀"])).map("".join))
def test_every_offset_points_at_its_text(analyser, text):
    [x] = analyser.analyse([text])
    arguments = [part for frame in x.frames for part in [frame.predicate, *frame.arguments]]
    mentions = [mention for cluster in x.clusters for mention in cluster]
    for part in [*x.sentences, *x.words, *x.entities, *arguments, *mentions]:
        assert text[part.start : part.end] == part.text
    assert "".join(word.text for word in x.words) == "".join(text.split())


def test_only_the_chosen_tasks_are_given():
    [analysis] = elmo_hf.analyse([STORY], "entities")
    assert analysis.to_dict().keys() == {"text", "sentences", "entities"}
    assert (analysis.frames, analysis.clusters, analysis.words[0].pos) == (None, None, None)


def test_the_command_writes_a_row_for_each_file_or_record(analyser, tmp_path, cli):
    (tmp_path / "a.txt").write_text(STORY)
    (tmp_path / "b.csv").write_text("id,text\nx,Tom left.\ny,\n")
    rows = map(json.loads, cli("analyse", tmp_path / "a.txt", tmp_path / "b.csv").out.splitlines())
    story, *records = rows
    [expected] = analyser.analyse([STORY])
    assert story["sentences"] == expected.to_dict()["sentences"]
    assert story.keys() == {"text", "sentences", "entities", "frames", "clusters", "file", "line"}
    assert [(x["id"], len(x["sentences"])) for x in records] == [("x", 1), ("y", 0)]


def test_the_page_has_a_section_and_a_legend_for_each_task(tmp_path, cli):
    (tmp_path / "a.txt").write_text(STORY)
    cli("analyse", tmp_path / "a.txt", "--output", tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    assert page.count("<h2>") == page.count('<dl class="legend">') == 4
    assert "<b>" not in page
    printed = cli("analyse", tmp_path / "a.txt", "--tasks=pos,entities", "--format=text").out
    assert "# Entities\n[Ada Lovelace PER]" in printed
    assert "# Parts of speech\n[Ada PROPN]" in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--tasks=pos,ner"], "some of pos, entities, roles, coreference, not 'pos,ner'"),
        (["--model=answerer"], "its task is answering"),
        (["--model=tagger", "--model=bundled"], "both models of entities"),
    ],
)
def test_a_wrong_choice_is_explained(options, message, tmp_path, cli):
    (tmp_path / "a.txt").write_text(STORY)
    assert message in cli("analyse", tmp_path / "a.txt", *options, status=1).err


def test_a_model_of_a_task_that_is_not_chosen_gives_a_warning(tagger_folder):
    with pytest.warns(UserWarning, match="entities is not a chosen task"):
        elmo_hf.load_analyser("pos", [tagger_folder])


def test_only_coreference_limits_a_documents_length(tmp_path, cli, monkeypatch):
    monkeypatch.setattr("elmo_hf.tasks.coreference.clusters.MAX_SENTENCE_WORDS", 10)
    (tmp_path / "a.txt").write_text(STORY)
    printed = cli("analyse", tmp_path / "a.txt", status=1).err
    assert "a.txt, line 1" in printed and "over the limit of 10 for a document" in printed
    assert cli("analyse", tmp_path / "a.txt", "--tasks=pos").out


def test_one_string_is_refused():
    with pytest.raises(TypeError, match="put it in a list"):
        elmo_hf.analyse(STORY)

import json
from itertools import chain

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import elmo_hf
from elmo_hf.tasks import task_named
from elmo_hf.tasks.coreference.metrics import cluster_agreement
from elmo_hf_settings.reading import ReadOptions

from support.shared import SHARED, needs_shared
from support.task_data import RECORDS, trained

CONLL = """\
#begin document (tale); part 000
tale 0 0 Ada    (1)
tale 0 1 saw    -
tale 0 2 her    (2|(1)
tale 0 3 notes  2)

tale 0 0 They   (2)
#end document
#begin document (tale); part 001
tale 1 0 Rome   (1)
#end document
"""
DOCUMENTS = [
    ([["Ada", "saw", "her", "notes"], ["They"]], [[(0, 0), (2, 2)], [(2, 3), (4, 4)]]),
    ([["Rome"]], [[(0, 0)]]),
]
TEXT = "Lise loved Oslo.\nShe left it at last.\n"


def clusters_of(owners):
    """From the cluster of each word, or None."""
    names = set(owners) - {None}
    return [[(n, n) for n, owner in enumerate(owners) if owner == name] for name in names]


CLUSTERS = st.lists(st.sampled_from([None, 0, 1, 2, 3, 4]), max_size=12).map(clusters_of)


@pytest.fixture
def folder(tmp_path_factory):
    return trained("coreference", tmp_path_factory)


def read(source, **options):
    return task_named("coreference").read(source, "data", ReadOptions(**options), None)


@pytest.mark.parametrize("has_remarks", [True, False])
def test_conll_2012_gives_each_part_with_its_nested_mentions(has_remarks, tmp_path):
    lines = (x if has_remarks or x[:1] != "#" else "" for x in CONLL.splitlines())
    (tmp_path / "tale.conll").write_text("\n".join(lines))
    data = read(tmp_path / "tale.conll")
    assert [(x.input, x.target) for x in data.examples] == DOCUMENTS
    assert [(x.input, x.target) for x in read(DOCUMENTS).examples] == DOCUMENTS


def test_with_words_in_the_first_column_a_file_is_one_document(tmp_path):
    (tmp_path / "tale.conll").write_text("Ada (1)\nleft -\n\nShe (1)\nran -\n")
    [document] = read(tmp_path / "tale.conll", word_column="1").examples
    assert document.target == [[(0, 0), (2, 2)]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("notes  2)", "notes  -", "line 2: in this document, a mention of 2 never ends"),
        ("(2|(1)", "(1)", "line 5: a mention of cluster 2 ends that never began"),
        ("saw    -", "saw    VBD", "line 3: the last column has 'VBD'"),
        ("saw    -", "saw    7", "line 3: the last column has '7'"),
    ],
)
def test_a_damaged_document_is_named(old, new, message, tmp_path):
    (tmp_path / "tale.conll").write_text(CONLL.replace(old, new))
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "tale.conll")


def test_a_span_in_two_clusters_stays_in_the_first_and_is_counted():
    data = read([([["a", "b", "c", "d"]], [[(1, 1), (2, 2), (3, 3)], [(0, 0), (1, 1)]])])
    assert data.examples[0].target == [[(0, 0), (1, 1)], [(2, 2), (3, 3)]]
    assert "left out 1 repeated" in data.summary


@needs_shared
@pytest.mark.parametrize(
    ("name", "documents", "mentions"), [("litbank", 10, 3053), ("ontogum", 12, 1233)]
)
def test_published_corpora_are_read_whole(name, documents, mentions):
    examples = read(SHARED / "data" / "coreference" / name / "dev.conll.gz").examples
    assert len(examples) == documents
    assert sum(len(cluster) for x in examples for cluster in x.target) == mentions


@given(st.lists(st.tuples(CLUSTERS, CLUSTERS), min_size=1, max_size=3))
def test_the_scores_are_scorchs(documents):
    scorch = pytest.importorskip("scorch.scores")
    gold, found = zip(*documents, strict=True)
    ours = cluster_agreement(gold, found)
    # Counts that are added over documents are those of one document that holds them all.
    key, response = (
        [{(n, span) for span in cluster} for n, own in enumerate(side) for cluster in own]
        for side in (gold, found)
    )
    agrees_somewhere = set().union(*key) & set().union(*response)  # or scorch divides by zero
    for name, measure in ("muc", scorch.muc), ("b_cubed", scorch.b_cubed), ("ceaf", scorch.ceaf_e):
        theirs = measure(key, response) if agrees_somewhere else (0, 0, 0)
        assert [ours[name][x] for x in ("recall", "precision", "f1")] == pytest.approx(theirs)
    assert ours["f1"] == pytest.approx(sum(ours[x]["f1"] for x in ("muc", "b_cubed", "ceaf")) / 3)


def test_a_file_is_one_document_whose_clusters_have_offsets(folder, tmp_path, cli):
    (tmp_path / "text.txt").write_text(TEXT)
    row = json.loads(cli("coreference", tmp_path / "text.txt", "--model", folder, "--json").out)
    found = [[(x["text"], x["start"], x["end"]) for x in cluster] for cluster in row["clusters"]]
    assert found == [[("Lise", 0, 4), ("She", 17, 20)], [("Oslo", 11, 15), ("it", 26, 28)]]
    assert row["text"] == TEXT


def test_a_long_document_goes_through_and_one_past_the_limit_is_refused(folder, monkeypatch):
    resolver, text = elmo_hf.load_resolver(folder), TEXT * 70 + "and " * 250
    [result] = resolver.resolve([text])
    mentions = [x for cluster in result.clusters for x in cluster]
    assert all(text[x.start : x.end] == x.text for x in mentions)
    assert max(x.start for x in mentions) > 60 * len(TEXT)
    monkeypatch.setattr("elmo_hf.tasks.coreference.clusters.MAX_SENTENCE_WORDS", 900)
    with pytest.raises(ValueError, match="950 words, over the limit of 900 for a document"):
        next(resolver.resolve([text]))


def test_a_document_gives_the_same_clusters_in_batches_of_any_size(folder, monkeypatch):
    resolver, text = elmo_hf.load_resolver(folder), (TEXT + "Then Ada hated Rome at last.\n") * 4
    [whole] = resolver.resolve([text])
    assert whole.clusters
    rows = []
    resolver.model.elmo.register_forward_hook(lambda *call: rows.append(len(call[-1][0])))
    monkeypatch.setattr("elmo_hf.runtime.batching.BATCH_SENTENCES", 5)
    monkeypatch.setattr("elmo_hf.model.coreference_head.WORDS_AT_ONCE", 7)
    assert list(resolver.resolve([text])) == [whole]
    assert rows == [5, 5, 2]


def test_training_stores_no_vector_for_each_pair_of_mentions(folder):
    resolver, stored = elmo_hf.load_resolver(folder), []
    inputs = resolver.tokenizer([TEXT] * 70, return_tensors="pt")

    def store(x):
        stored.append(x.shape)
        return x

    with torch.autograd.graph.saved_tensors_hooks(store, lambda x: x):
        output = resolver.model(**inputs, labels=torch.tensor([[0, 0, 0], [4, 4, 0]]))
    antecedents = output.antecedent_logits.shape[1] - 1
    assert stored
    assert not any(len(shape) == 3 and shape[1] == antecedents for shape in stored)
    output.loss.backward()
    assert resolver.model.ranker.as_product.weight.grad.any()


@pytest.mark.parametrize(
    "filler", [[["word"] * 20] * 500, [["word"] * 100, *[["word"]] * 900]], ids=["long", "uneven"]
)
def test_a_large_document_is_trained_on_in_excerpts_that_keep_every_mention(filler):
    story = RECORDS["coreference"][0]["sentences"]
    last = sum(map(len, story + filler))
    sentences, clusters = story + filler + story, [[(x, x) for x in (0, 4, last, last + 4)]]
    items = task_named("coreference").encode(read([(sentences, clusters)]).examples, None, None)
    assert [words for item in items for words in item.texts] == sentences
    assert all(x.size <= 4100 and len(x.texts) * max(map(len, x.texts)) <= 20_000 for x in items)
    mentions = [[*chain(*x.texts)][first] for x in items for first, _, _ in x.labels]
    assert mentions == ["Ada", "She", "Ada", "She"]

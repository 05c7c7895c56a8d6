"""Each integration, in the real library."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import spacy
from datasets import Dataset
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from spacy.tokens import Doc
from spacy.training import Example

import elmo_hf
from elmo_hf.integrations.sklearn import ElmoVectorizer

from support.models import random_model, save

TEXTS, LABELS = ["a fine film", "dull", "so fine", "very dull", ""] * 2, [1, 0, 1, 0, 0] * 2


def test_the_vectorizer_is_cloned_pickled_and_searched(model_folder):
    vectorizer = ElmoVectorizer(str(model_folder), layers="concat", pooling="max")
    expected = np.array(elmo_hf.load(model_folder).embed(TEXTS, "concat", "max"))
    for copy in clone(vectorizer), pickle.loads(pickle.dumps(vectorizer)):
        np.testing.assert_array_equal(copy.fit_transform(np.array(TEXTS)), expected)
    assert vectorizer.transform([]).shape == (0, 36)
    with pytest.raises(ValueError, match="one column of texts"):
        vectorizer.transform(np.array([TEXTS]))

    steps = make_pipeline(vectorizer, LogisticRegression(C=100))
    search = GridSearchCV(
        steps, {"elmovectorizer__layers": ["top", "all"]}, cv=2, error_score="raise"
    )
    assert pickle.loads(pickle.dumps(search.fit(TEXTS, LABELS))).score(TEXTS, LABELS) == 1


def test_the_vectorizer_takes_tables(model_folder):
    vectorizer, frame = (
        ElmoVectorizer(str(model_folder)),
        pd.DataFrame({"text": TEXTS, "y": LABELS}),
    )
    expected = vectorizer.transform(TEXTS)
    for table in frame, frame["text"], Dataset.from_pandas(frame), frame.to_dict("records"):
        np.testing.assert_array_equal(vectorizer.transform(table), expected)
    renamed = frame.rename(columns={"text": "remark"})
    for columns in "remark", ["remark"]:
        found = make_column_transformer((vectorizer, columns)).fit_transform(renamed)
        np.testing.assert_array_equal(found, expected)
    named = vectorizer.set_params(text_column="remark").set_output(transform="pandas")
    np.testing.assert_array_equal(named.transform(renamed)["elmo11"], expected[:, 11])


def test_the_vectorizer_follows_a_folder_that_is_saved_again(tmp_path):
    model = random_model(elmo_hf.ElmoModel)
    vectorizer = ElmoVectorizer(str(save(model, tmp_path)), layers="mix")
    before = vectorizer.transform(TEXTS)
    model.scalar_mix.gamma.data *= 2
    save(model, tmp_path)
    np.testing.assert_allclose(vectorizer.transform(TEXTS), 2 * before, rtol=1e-5)


LOAD_A_PIPELINE = """
import spacy, sys

spacy.blank("en")("A pipeline without our components")
assert not {"elmo_hf", "transformers"} & sys.modules.keys()
print(spacy.load(sys.argv[1])("Ada Lovelace left London.").ents)
"""


def test_spacy_finds_the_components_by_entry_point_and_imports_them_only_for_use(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("elmo_tagger")
    nlp.to_disk(tmp_path)
    printed = subprocess.check_output([sys.executable, "-c", LOAD_A_PIPELINE, tmp_path], text=True)
    assert printed.strip() == "(Ada Lovelace, London)"


def test_the_spacy_tagger_keeps_earlier_entities_and_spans_the_breaks_of_wrapped_text():
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "CITY", "pattern": "London"}])
    nlp.add_pipe("elmo_tagger", config={"wrapped": True})
    docs = nlp.pipe(["", "Then Ada\nLovelace left London.", " "])
    found = [[(x.text, x.label_) for x in doc.ents] for doc in docs]
    assert found == [[], [("Ada\nLovelace", "PER"), ("London", "CITY")], []]


@pytest.mark.parametrize("earlier", [[], ["sentencizer"]])
def test_spacy_tokens_get_the_vectors_of_their_sentences(earlier, model_folder):
    nlp = spacy.blank("en")
    for name in earlier:
        nlp.add_pipe(name)
    nlp.add_pipe("elmo_vectors", config={"model": str(model_folder), "layers": "top"})
    doc = nlp("We  play. A play")
    first, second = elmo_hf.load(model_folder).embed(["We play.", "A play"], "top")
    expected = np.vstack([first.vectors, second.vectors])
    np.testing.assert_allclose([x.vector for x in doc if not x.is_space], expected, atol=1e-6)
    np.testing.assert_allclose(doc[-2:].vector, second.vectors.mean(0), atol=1e-6)
    assert 0 < abs(doc[2].similarity(doc[-3])) < 1
    assert nlp("").vector.shape == (12,)


@pytest.mark.parametrize("earlier", [[], ["sentencizer"]])
def test_no_entity_crosses_a_line_break(earlier):
    nlp = spacy.blank("en")
    for name in [*earlier, "elmo_ner"]:
        nlp.add_pipe(name)
    text = "Prize goes to Ada Lovelace\nAlan Turing visits London"
    [expected] = elmo_hf.load_tagger().tag([text])
    found = [x.text for x in nlp(text).ents]
    assert found == [x.text for x in expected.entities] == ["Ada Lovelace", "Alan Turing", "London"]


@pytest.mark.parametrize("earlier", [[], ["sentencizer"]])
def test_an_entity_crosses_the_break_of_a_wrapped_line_unless_that_is_turned_off(earlier):
    nlp = spacy.blank("en")
    for name in [*earlier, "elmo_ner"]:
        nlp.add_pipe(name)
    text = "When the harbour froze, the owner Maria\nLindqvist wrote to a bank in London."
    assert [x.text for x in nlp(text).ents] == ["Maria\nLindqvist", "London"]
    nlp.replace_pipe("elmo_ner", "elmo_ner", config={"wrapped": False})
    assert not any("\n" in x.text for x in nlp(text).ents)


def test_elmo_ner_has_labels_and_a_scorer_and_leaves_blocked_tokens():
    nlp = spacy.blank("en")
    nlp.add_pipe("elmo_ner")
    assert nlp.pipe_labels == {"elmo_ner": ["LOC", "ORG", "PER"]}
    text, entities = "Ada Lovelace left London.", [(0, 12, "PER"), (18, 24, "ORG")]
    scores = nlp.evaluate([Example.from_dict(nlp.make_doc(text), {"entities": entities})])
    assert (scores["ents_f"], scores["ents_per_type"]["PER"]["f"]) == (0.5, 1)

    doc = nlp.make_doc(text)
    doc.set_ents([], blocked=[doc[3:4]], default="unmodified")
    assert [x.text for x in nlp(doc).ents] == ["Ada Lovelace"]


@pytest.mark.parametrize("place", [{"first": True}, {"after": "tok2vec"}, {"last": True}])
def test_elmo_vectors_and_a_tok2vec_listener_leave_each_other_alone(place, model_folder):
    nlp = spacy.blank("en")
    nlp.add_pipe("tok2vec")
    listener = {"@architectures": "spacy.Tok2VecListener.v1", "width": 96}
    nlp.add_pipe(
        "tagger", config={"model": {"@architectures": "spacy.Tagger.v2", "tok2vec": listener}}
    )
    example = Example.from_dict(nlp.make_doc("We play ball"), {"tags": ["P", "V", "N"]})
    nlp.initialize(lambda: [example])
    for _ in range(10):
        nlp.update([example])
    nlp.add_pipe("elmo_vectors", config={"model": str(model_folder)}, **place)
    doc = nlp("We play ball")
    assert [x.tag_ for x in doc] == ["P", "V", "N"]
    [expected] = elmo_hf.load(model_folder).embed([doc.text], "average")
    np.testing.assert_allclose([x.vector for x in doc], expected.vectors, atol=1e-6)


def test_a_tokens_vector_stays_with_it_when_the_document_changes(model_folder):
    nlp = spacy.blank("en")
    nlp.add_pipe("elmo_vectors", config={"model": str(model_folder)})
    doc = nlp("New York has a play")
    expected = doc[-1].vector.copy()
    np.testing.assert_array_equal(doc[2:].as_doc()[-1].vector, expected)
    np.testing.assert_array_equal(
        Doc(nlp.vocab).from_bytes(doc.to_bytes(exclude=["user_data"]))[-1].vector, expected
    )
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:2])
    np.testing.assert_array_equal(doc[-1].vector, expected)


STORY = "Ada Lovelace wrote a program.  She lived in London."


@pytest.mark.parametrize("earlier", [[], ["sentencizer"]])
def test_spacy_gets_the_frames_and_clusters_that_the_predictors_find(earlier):
    nlp = spacy.blank("en")
    for name in [*earlier, "elmo_roles", "elmo_coreference"]:
        nlp.add_pipe(name)
    empty, doc = nlp.pipe([" ", STORY])
    assert not empty.spans
    [expected] = elmo_hf.analyse([STORY], ["roles", "coreference"])
    assert expected.frames and expected.clusters
    for copy in doc, nlp(doc), Doc(nlp.vocab).from_bytes(doc.to_bytes()):
        assert [[(x.start_char, x.text, x.label_) for x in y] for y in copy._.elmo_frames] == [
            [(x.start, x.text, x.role) for x in [y.predicate, *y.arguments]]
            for y in expected.frames
        ]
        assert [[(x.start_char, x.text) for x in y] for y in copy._.elmo_clusters] == [
            [(x.start, x.text) for x in y] for y in expected.clusters
        ]
        assert copy._.elmo_resolved_text == STORY.replace("She", "Ada Lovelace")
    assert [x.text for x in doc.spans["coref_clusters_1"]] == ["Ada Lovelace", "She"]

"""A tagger learns from the labels that a Transformers model gives to raw text."""

import json

import pytest
import torch
from transformers import BertConfig, BertForTokenClassification, BertModel, BertTokenizer

from elmo_hf import finetune, load_tagger
from elmo_hf.tasks.tagging.teacher import Teacher
from elmo_hf.training.progress import EpochReport

LABELS = ["O", "B-PER", "B-LOC", "B-MISC"]
KNOWS = {"Ada": "B-PER", "Ro": "B-LOC", "##me": "B-PER", "Latin": "B-MISC"}
SPECIAL_PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
GOLD = [(["Ada", "left", "Oslo"], ["B-PER", "O", "B-LOC"]), (["We", "left"], ["O", "O"])]
TEXTS = ["Rome fell", "They like Rome", "We saw Latin", "Latin fell", "Rome likes Ada"] * 8


def save_a_teacher(folder, labels, knows):
    """A BERT without layers, whose table of pieces holds their labels. It reads 6 at a time."""
    pieces = [*SPECIAL_PIECES, *knows]
    sizes = {"hidden_size": 4, "num_hidden_layers": 0, "num_attention_heads": 1}
    config = BertConfig(vocab_size=len(pieces), id2label=dict(enumerate(labels)), **sizes)
    model = BertForTokenClassification(config).requires_grad_(False)
    rows = [labels.index(knows.get(piece, "O")) for piece in pieces]
    model.get_input_embeddings().weight.copy_(10 * torch.eye(4)[rows])
    model.classifier.weight.copy_(torch.eye(4))
    model.classifier.bias.copy_(torch.tensor([-0.1 * x.startswith("B") for x in labels]))  # no ties
    model.save_pretrained(folder)
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    BertTokenizer(vocabulary, do_lower_case=False, model_max_length=8).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    return save_a_teacher(tmp_path_factory.mktemp("teacher"), LABELS, KNOWS)


@pytest.fixture
def teach(teacher, model_folder, tmp_path):
    def run(texts=TEXTS, train=GOLD, dev=GOLD, **options):
        usual = {"model": model_folder, "teacher": teacher, "teacher_epochs": 12, "epochs": 2}
        finetune(train, dev, tmp_path / "out", unlabelled=texts, **{**usual, **options})
        return load_tagger(tmp_path / "out")

    return run


def test_it_learns_what_only_the_teacher_knows_and_the_card_says_so(teach, tmp_path, capsys):
    found = teach().label([["They", "like", "Rome"], ["We", "saw", "Latin"]])
    assert list(found) == [["O", "O", "B-LOC"], ["O", "O", "O"]]
    assert "Left out of the teacher's labels: MISC" in capsys.readouterr().err
    card = (tmp_path / "out/README.md").read_text()
    assert "model-labelled" in card
    assert str(tmp_path.parent) not in card
    assert not [path for path in (tmp_path / "out").iterdir() if path.is_dir()]


def test_a_sentence_that_is_too_long_for_the_teacher_is_labelled_to_its_end(teach):
    words = [*["so"] * 14, "Rome"]
    [labels] = teach([" ".join(words)] * 40).label([words])
    assert labels == [*["O"] * 14, "B-LOC"]


def labelled(folder, sentences):
    knows = {"Ada": "B-PER", "King": "I-PER"}
    save_a_teacher(folder, ["O", "B-PER", "I-PER", "B-LOC"], knows)
    return Teacher(str(folder), ["B-PER"], "cpu").label(sentences, folder)


def test_a_word_that_breaks_a_name_is_mended(tmp_path):
    *_, mended = labelled(tmp_path, [["Ada"], ["Ada"], ["Ada", "of", "King", "King"]])
    assert mended == ["B-PER", "I-PER", "I-PER", "I-PER"]


def test_a_teacher_that_begins_names_with_i_keeps_them(tmp_path):
    assert labelled(tmp_path, [["so", "King", "left"]]) == [["O", "B-PER", "O"]]


def test_a_word_without_pieces_is_outside(tmp_path):
    assert labelled(tmp_path, [["\u200b"], ["\u200b", "Ada"]]) == [["O"], ["O", "B-PER"]]


def test_half_an_emoji_in_the_raw_text_does_not_stop_the_run(teach):
    tagger = teach([*TEXTS, "Rome \ud83d fell"])  # as in a tweet that was cut short
    assert list(tagger.label([["Rome", "fell"]])) == [["B-LOC", "O"]]


def stop(*_, **__):
    raise KeyboardInterrupt


def test_a_stopped_run_keeps_the_labels_that_it_has(teach, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(EpochReport, "on_step_end", stop)
        teach()
    monkeypatch.setattr(BertForTokenClassification, "forward", None)
    assert list(teach(resume=True).label([["Rome", "fell"]])) == [["B-LOC", "O"]]


def test_what_cannot_teach_is_refused_and_the_folder_can_be_used_again(teach, teacher, tmp_path):
    BertModel.from_pretrained(teacher).save_pretrained(tmp_path / "bare")
    BertTokenizer.from_pretrained(teacher).save_pretrained(tmp_path / "bare")
    BertConfig().save_pretrained(tmp_path / "other")
    for options, cause in [
        ({"teacher": tmp_path / "bare"}, "is not trained"),
        ({"teacher": tmp_path / "other"}, "none is in both"),
        ({"texts": [""]}, "holds no text"),
        ({"texts": None}, "go together"),
    ]:
        with pytest.raises(ValueError, match=cause):
            teach(**options)


def test_plain_labels_are_read_by_a_synonym_or_a_mapping(teach, tmp_path):
    labels, knows = ["O", "PERSON", "TOWN", "DATE"], {"Bo": "PERSON", "Rome": "TOWN"}
    teacher = save_a_teacher(tmp_path / "plain", labels, knows)
    texts = [*TEXTS, *["They like Bo"] * 8]
    tagger = teach(texts, teacher=teacher, teacher_labels={"TOWN": "LOC"})
    found = tagger.label([["They", "like", "Rome"], ["They", "like", "Bo"]])
    assert list(found) == [["O", "O", "B-LOC"], ["O", "O", "B-PER"]]


@pytest.mark.parametrize("head", ["crf", "bilstm"])
def test_a_type_that_the_teacher_lacks_is_learnt_despite_its_o(teach, head):
    gold = [*GOLD, (["We", "took", "aspirin"], ["O", "O", "B-DRUG"])] * 2
    tagger = teach([*TEXTS, *["We took aspirin"] * 40], gold, gold, head=head, epochs=1)
    found = tagger.label([["We", "took", "aspirin"], ["They", "like", "Rome"]])
    assert list(found) == [["O", "O", "B-DRUG"], ["O", "O", "B-LOC"]]


def test_the_command_needs_no_labelled_data(cli, teacher, model_folder, tmp_path):
    texts = [*TEXTS, *(f"{verb} Rome" for verb in "abcdefghijklmnopqrstuvwxyz")]
    (tmp_path / "raw.txt").write_text("\n".join(texts))
    output = ["--output", tmp_path / "out", "--model", model_folder]
    assert "give labelled data" in cli("finetune", *output, status=1).err
    teaching = ["--teacher", teacher, "--unlabelled", tmp_path / "raw.txt", "--epochs=12"]
    mapping = ["--teacher-labels", "LOC=CITY", "--teacher-labels", "MISC=O,PER=PER"]
    cli("finetune", *output, *teaching, *mapping)
    tagger = load_tagger(tmp_path / "out")
    assert tagger.model.config.label_names == ["O", "B-CITY", "I-CITY", "B-PER", "I-PER"]
    assert list(tagger.label([["They", "like", "Rome"]])) == [["O", "O", "B-CITY"]]
    assert "a sample of model-labelled text" in (tmp_path / "out/README.md").read_text()


def test_development_data_alone_name_the_types_and_such_a_run_resumes(teach, monkeypatch):
    options = {"train": None, "dev": [(["Rome", "fell"], ["B-location", "O"])]}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(EpochReport, "on_step_end", stop)
        teach(**options)
    with pytest.raises(ValueError, match="text has changed"):
        teach(TEXTS[1:], resume=True, **options)
    found = teach(resume=True, **options).label([["Rome", "likes", "Ada"]])
    assert list(found) == [["B-location", "O", "O"]]


def test_a_run_that_was_begun_before_labels_were_matched_resumes(teach, monkeypatch, tmp_path):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(EpochReport, "on_step_end", stop)
        teach()
    for path in tmp_path.glob("out/**/finetuning.json"):
        record = json.loads(path.read_text())
        del record["recipe"]["teacher_labels"]
        if path.parent.name == "taught":
            record["data_sha256"] = "that of labels which were all O"
        path.write_text(json.dumps(record))
    with pytest.warns(UserWarning, match="now matched to more types"):
        assert list(teach(resume=True).label([["Rome", "fell"]])) == [["B-LOC", "O"]]


@pytest.mark.parametrize("mapping", ["PER", "PER=", "A=B=C", "A=B,A=C", 3])
def test_what_is_no_mapping_is_refused(teach, mapping):
    with pytest.raises(ValueError, match="pairs such as PERSON=PER"):
        teach(teacher_labels=mapping)


def test_the_folder_gives_away_no_word_and_no_path(teacher, model_folder, tmp_path, monkeypatch):
    output, vectors = tmp_path / "out", tmp_path / "vectors.txt"
    vectors.write_text("fell 1 2\n")
    gold = [*GOLD, *[(["ada@example.org", "left"], ["O", "O"])] * 2]
    options = {"model": model_folder, "teacher": teacher, "word_vectors": vectors, "epochs": 2}

    def run(**options):
        return finetune(gold, gold, output, unlabelled=["Quixotry fell", "Rome fell"], **options)

    def holders(*secrets):
        files = {x: x.read_bytes().lower() for x in output.rglob("*") if x.is_file()}
        return [x for x in files if any(str(y).lower().encode() in files[x] for y in secrets)]

    def stop_at_a_checkpoint(*_, **__):
        if any(output.glob("checkpoint-*")):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(EpochReport, "on_step_end", stop_at_a_checkpoint)
        run(**options)
    assert not holders("ada@example.org", "quixotry")
    record = run(resume=True)
    assert not holders("ada@example.org", "quixotry", tmp_path.parent)
    assert record["recipe"]["word_vectors"] == "vectors.txt"
    assert run(resume=True) == run(resume=True, **options) == record
    rows = load_tagger(output).tokenizer(["ada@example.org", "Quixotry"], is_split_into_words=True)
    assert min(rows.feature_ids) > [1]

import pytest
from hypothesis import given
from hypothesis import strategies as st

import elmo_hf
from elmo_hf import ElmoTokenizer

TOKENIZERS = {style: ElmoTokenizer(word_style=style) for style in ("treebank", "spacy")}
SPLIT = [(["A", "Rome", "-", "based", "firm"], ["O", "B-LOC", "O", "O", "O"])] * 6
KEPT = [(["A", "Rome-based", "firm"], ["O", "B-LOC", "O"])] * 6
NEITHER = [(["A", "Rome", "firm"], ["O", "B-LOC", "O"])] * 6


@pytest.mark.parametrize(
    ("text", "treebank", "spacy"),
    [
        ("London-based ex-Google U.S.-China", "London - based ex - Google U.S. - China", None),
        ("I cannot, and dont.", "I can not , and do nt .", None),
        ("AT&T's at 5:30 on 9/11", "AT&T 's at 5:30 on 9/11", None),
        ("(http://a.org/b-c), a-b@c.org.", "( http://a.org/b-c ) , a-b@c.org .", None),
        ("e-mail non-profit", "e-mail non-profit", "e - mail non - profit"),
        ("F-16 in 1990-91", "F - 16 in 1990 - 91", "F-16 in 1990 - 91"),
        ("713-555-0199", "713-555-0199", "713 - 555 - 0199"),
    ],
)
def test_text_is_split_as_each_corpus_was(text, treebank, spacy):
    assert TOKENIZERS["treebank"].tokenize(text) == treebank.split()
    assert TOKENIZERS["spacy"].tokenize(text) == (spacy or treebank).split()


PIECES = st.sampled_from([*"ae-.@/:&U1' \n!", "www.", "non-", "can", "not", "nt", "é", "😀"])


@pytest.mark.parametrize("style", TOKENIZERS)
@given(st.lists(PIECES).map("".join))
def test_only_white_space_is_left_out_and_a_given_word_stays_whole(style, text):
    tokenizer = TOKENIZERS[style]
    assert "".join(tokenizer.tokenize(text)) == "".join(text.split())
    assert tokenizer.tokenize([text, "a-b"], is_split_into_words=True) == [text, "a-b"]


@pytest.mark.parametrize("style", TOKENIZERS)
@pytest.mark.parametrize("unit", ["a", "a.", "a@", "a-", "1-", "www.", "http://!", "-"])
def test_a_long_run_without_a_space_is_split_with_nothing_lost(style, unit):
    assert "".join(TOKENIZERS[style].tokenize(unit * 20_000)) == unit * 20_000


def test_an_unknown_style_is_refused():
    with pytest.raises(ValueError, match=r"word_style must be one of .*not 'penn'"):
        ElmoTokenizer(word_style="penn")
    with pytest.raises(ValueError, match=r"word_style must be one of .*not 'penn'"):
        ElmoTokenizer().set_word_style("penn")


@pytest.mark.filterwarnings("ignore:.*has learnt nothing")
def test_a_model_splits_as_its_data_were_and_goes_on_so_unless_new_data_differ(
    model_folder, tmp_path
):
    model = model_folder
    for step, (rows, words) in enumerate([(NEITHER, 1), (SPLIT, 3), (NEITHER, 3), (KEPT, 1)]):
        output = tmp_path / str(step)
        elmo_hf.finetune(rows, rows, output, model=model, epochs=1, head="linear")
        [result] = elmo_hf.load_tagger(output).tag(["Oslo-based"])
        assert len(result.sentences[0].words) == words
        model = output

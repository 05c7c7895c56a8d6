"""A teacher scores each word as it would in running text, whatever its architecture."""

import pytest
import torch
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

from elmo_hf.tasks.tagging.teacher_model import TeacherModel, windows

SIZES = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
WORDS = ["Ada", "left", "Rome", "Zoë"]  # the byte-level tokenizers have not seen the last


def byte_level(add_prefix_space):
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=add_prefix_space)
    trainer = trainers.BpeTrainer(
        special_tokens=["<s>", "<pad>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator([" Ada left Rome"], trainer)
    ends = [("<s>", 0), ("</s>", 2)]
    backend.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=ends)
    return hf.TokenizersBackend(
        tokenizer_object=backend, pad_token="<pad>", add_prefix_space=add_prefix_space
    )


def modernbert(folder):
    ids = {"cls_token_id": 0, "bos_token_id": 0, "pad_token_id": 1, "sep_token_id": 2}
    config = hf.ModernBertConfig(vocab_size=300, eos_token_id=2, **ids, **SIZES)
    return config, byte_level(add_prefix_space=False), [1, 2, 3, 5]  # not the lone space, 4


def roberta_of_few_positions(folder):
    config = hf.RobertaConfig(vocab_size=300, max_position_embeddings=16, **SIZES)
    return config, byte_level(add_prefix_space=True), [1, 2, 3, 4]


def bert_of_few_positions(folder):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "Ada", "left", "Ro", "##me"]
    tokenizer = hf.BertTokenizer({x: i for i, x in enumerate(pieces)}, do_lower_case=False)
    return hf.BertConfig(vocab_size=9, max_position_embeddings=8, **SIZES), tokenizer, [1, 2, 3, 5]


def python_tokenizer(folder):
    pieces = ["<cls>", "<pad>", "<eos>", "<unk>", "<mask>", *WORDS]
    (folder / "vocab.txt").write_text("\n".join(pieces), encoding="utf-8")
    tokenizer = hf.EsmTokenizer(folder / "vocab.txt")
    assert not tokenizer.is_fast
    config = hf.EsmConfig(vocab_size=9, pad_token_id=1, max_position_embeddings=12, **SIZES)
    return config, tokenizer, [1, 2, 3, 4]


@pytest.mark.parametrize(
    "build", [modernbert, roberta_of_few_positions, bert_of_few_positions, python_tokenizer]
)
def test_words_have_the_scores_of_their_first_pieces(build, tmp_path):
    config, tokenizer, first_pieces = build(tmp_path)
    model = hf.AutoModelForTokenClassification.from_config(config).eval()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    teacher = TeacherModel(str(tmp_path), "cpu")
    assert teacher.tokenizer.is_fast == tokenizer.is_fast

    unscored = torch.full([2], torch.nan)
    short, long = teacher.scores([WORDS, WORDS * 200], unscored)
    ids = tokenizer(" " + " ".join(WORDS), return_tensors="pt").input_ids
    torch.testing.assert_close(short, model(ids).logits[0, first_pieces])
    assert long.shape == (800, 2)
    assert long.isfinite().all()


@given(st.integers(0, 200), st.integers(1, 40))
def test_windows_fit_and_keep_each_piece_once(length, size):
    text, plan = list(range(length)), windows(length, size)
    assert all(len(text[read]) <= size for read, _ in plan)
    assert [piece for read, kept in plan for piece in text[read][kept]] == text

from collections import Counter

from elmo_hf.jobs.pretraining.corpus import Corpus, as_lines, build_vocabulary, read_texts
from elmo_hf_settings.reading import ReadOptions

from support.models import TOKENIZER


def test_blank_lines_are_skipped_and_long_ones_are_split_with_nothing_lost(tmp_path):
    long_line = " ".join(f"wörd-{n}" for n in range(1000))
    (tmp_path / "text").write_text(f"a\tb \n\n \n{long_line}\n", encoding="utf-8")
    corpus = Corpus(as_lines(read_texts(tmp_path / "text", ReadOptions())), tmp_path)
    first, *pieces = (corpus[index] for index in range(len(corpus)))
    assert first == "a b"
    assert " ".join(pieces) == long_line
    assert max(map(len, pieces)) <= 2000
    assert corpus.lengths.sum() == 1002
    assert [path.name for path in tmp_path.iterdir()] == ["text"]


def test_the_vocabulary_ranks_the_tokenizers_words():
    lines = ["It's a cat, it's a dog.", "(a dog) isn't a cat's dog."]
    counts = Counter(word for line in lines for word in TOKENIZER.tokenize(line))
    vocabulary = build_vocabulary(lines, 100, TOKENIZER)
    assert vocabulary[:3] == ["<S>", "</S>", "<UNK>"]
    assert [counts[word] for word in vocabulary[3:]] == sorted(counts.values(), reverse=True)
    assert build_vocabulary(["<UNK> <UNK> a. a. b"], 4, tokenizer=None)[3:] == ["a."]

from elmo_hf.jobs.pretraining.corpus import Corpus, as_lines, read_texts
from elmo_hf_settings.reading import ReadOptions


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

"""A tagger labels words, and finds the entities in raw text."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from elmo_hf.io.documents import texts_in
from elmo_hf.model.modeling_elmo import ElmoForTokenClassification
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.batching import words_of
from elmo_hf.tasks.passages import PASSAGE_OPTIONS, Passage, PassagePredictor, map_sentences
from elmo_hf_settings import MODEL, PRECISION
from elmo_hf_settings.options import takes
from elmo_hf_settings.reading import ReadOptions

from .decoding import decode_sentences, label_sentences
from .entities import EntityFinder, TaggedText


class Tagger(PassagePredictor[TaggedText]):
    """A tagger is a token classifier with its tokenizer. `load_tagger` makes one.

    >>> list(load_tagger().label([["She", "joined", "Microsoft"]]))
    [['O', 'O', 'B-ORG']]
    """

    task, model_class = "tagging", ElmoForTokenClassification

    def __init__(self, model: ElmoForTokenClassification, tokenizer: ElmoTokenizer) -> None:
        if model.config.type_vocab_size:
            raise ValueError(
                "this model needs a marked word, such as a predicate, which a tagger cannot give "
                "it: call it with token_type_ids, or train one with --task roles"
            )
        super().__init__(model, tokenizer)

    def label(self, sentences: Iterable[list[str]]) -> Iterator[list[str]]:
        """Yield a label for each word of `sentences`, which are lists of words."""

        def words(index: int, sentence: object) -> list[str]:
            if isinstance(sentence, str):
                raise TypeError(
                    f"sentence {index} is the string {sentence!r:.40}, not a list of words: put "
                    "one sentence's words in a list of their own, or give raw text to tag()"
                )
            return words_of(sentence, self.tokenizer, index)

        checked = (words(index, x) for index, x in enumerate(texts_in(sentences, None)))
        return label_sentences(self.runner, checked)

    @takes(*PASSAGE_OPTIONS)
    def tag(
        self, texts: Iterable[object], split: bool = True, **options: object
    ) -> Iterator[TaggedText]:
        """Yield a `TaggedText` for each of `texts`.

        A line break ends a sentence unless it comes from wrapping. With `wrapped=False`, each does.

        Args:
            texts: Strings, a `Series`, or the rows of a `DataFrame`, a `Dataset` or a list.
            split: Find the sentences of each text. Otherwise a text is one sentence.
        """
        return self.predict(texts, ReadOptions(lines=not split), **options)

    def _run(self, inputs: Iterable[Passage]) -> Iterator[TaggedText]:
        finder = EntityFinder(self.model.config.label_names)
        for passage, decoded in map_sentences(partial(decode_sentences, self.runner), inputs):
            pairs = zip(passage.sentences, decoded, strict=True)
            yield TaggedText(passage.text, [finder.tag(passage, *pair) for pair in pairs])


def load_tagger(
    model: str | Path = MODEL, device: str | None = None, precision: str = PRECISION
) -> Tagger:
    """Load a tagger. The default finds English people, organisations and places.

    Args:
        model: A token classifier, named as for `load`. So are `device` and `precision`.

    >>> [result] = load_tagger().tag(["Ada Lovelace lived in London."])
    >>> [(entity.text, entity.type) for entity in result.entities]
    [('Ada Lovelace', 'PER'), ('London', 'LOC')]
    """
    return Tagger.load(model, device, precision)

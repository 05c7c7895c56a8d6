"""A role labeller finds the frames of raw text: each predicate with its arguments."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from elmo_hf.model.modeling_elmo import ElmoForTokenClassification
from elmo_hf.model.tokenization_elmo import Offsets
from elmo_hf.tasks.passages import PASSAGE_OPTIONS, Passage, PassagePredictor, map_sentences
from elmo_hf.tasks.result import Mark, Result, View
from elmo_hf_settings import MODEL, PRECISION
from elmo_hf_settings.options import takes

from .data import PREDICATE, Roles
from .meanings import meaning_of
from .passes import find_frames

WHOLE_CHARACTERS = 1000  # of a longer sentence, a frame shows only the words around it


@dataclass(frozen=True)
class Argument:
    text: str
    role: str
    start: int  # in characters
    end: int


@dataclass(frozen=True)
class Frame:
    """A frame is one predicate, and says who does what to whom in it.

    Attributes:
        predicate: It has its `text`, the `role` "V", and its `start` and `end` in the whole text.
        arguments: Each has the same, with a role such as "ARG0", the doer, or "ARGM-TMP", a time.
        sentence: Where its sentence starts and ends in the whole text.
    """

    predicate: Argument
    arguments: list[Argument]
    sentence: Offsets


@dataclass(frozen=True)
class FramedText(Result):
    """A role labeller's result has the `text`, and the `frames` of all its sentences."""

    nothing_found = "No predicate was found."

    text: str
    frames: list[Frame]
    sentences: list[Offsets] = field(default_factory=list, repr=False, compare=False)

    def to_dict(self) -> dict[str, object]:
        """Return the `text`, without a line ending at its end, and the `frames`."""
        frames = [{**asdict(x), "sentence": list(x.sentence)} for x in self.frames]
        return {"text": self.text.rstrip("\r\n"), "frames": frames}

    def views(self) -> list[View]:
        # Frames overlap, so each is shown in a copy of its sentence.
        frames = defaultdict(list)
        for frame in self.frames:
            frames[frame.sentence].append(frame)
        views = []
        for start, end in self.sentences:
            sentence = self.text[start:end]
            if not frames[start, end]:
                views.append(View(f"{sentence} (no predicate)\n"))
            for frame in frames[start, end]:
                parts = [frame.predicate, *frame.arguments]
                view = View(sentence, [Mark(x.start - start, x.end - start, x.role) for x in parts])
                is_long = len(sentence) > WHOLE_CHARACTERS
                views.append((view.excerpt() if is_long else view).as_line())
        return views or [View(self.text)]

    def explain(self, key: str) -> str:
        return meaning_of(key) or super().explain(key)


class RoleLabeller(PassagePredictor[FramedText]):
    """This is a model of semantic roles with its tokenizer. `load_role_labeller` makes one."""

    task, model_class = "roles", ElmoForTokenClassification

    @takes(*PASSAGE_OPTIONS)
    def label(self, texts: Iterable[object], **options: object) -> Iterator[FramedText]:
        """Yield a `FramedText` for each of `texts`, which are as for `Tagger.tag`."""
        return self.predict(texts, None, **options)

    def _run(self, inputs: Iterable[Passage]) -> Iterator[FramedText]:
        def find(sentences: Iterable[list[str]]) -> Iterator[list[Roles]]:
            return find_frames(self.runner, ((words, ()) for words in sentences))

        for passage, found in map_sentences(find, inputs):
            frames = [
                _frame(passage.text, offsets, roles)
                for offsets, of_sentence in zip(passage.sentences, found, strict=True)
                for roles in of_sentence
            ]
            yield FramedText(passage.text, frames, [_extent(x) for x in passage.sentences])


def load_role_labeller(
    model: str | Path = MODEL, device: str | None = None, precision: str = PRECISION
) -> RoleLabeller:
    """Load a model that finds the predicates of a text, and the roles of each.

    Args:
        model: By default the bundled English one. All three arguments are as for `load`.

    >>> [result] = load_role_labeller().label(["Ada wrote notes"])
    >>> [(x.predicate.text, [y.role for y in x.arguments]) for x in result.frames]
    [('wrote', ['ARG0', 'ARG1'])]
    """
    return RoleLabeller.load(model, device, precision)


def _frame(text: str, offsets: list[Offsets], roles: Roles) -> Frame:
    parts = []
    for span in roles.spans:
        start, end = _extent(offsets[span.start : span.end])
        parts.append(Argument(text[start:end], span.type, start, end))
    [predicate] = (part for part in parts if part.role == PREDICATE)
    return Frame(predicate, [x for x in parts if x is not predicate], _extent(offsets))


def _extent(words: list[Offsets]) -> Offsets:
    return words[0][0], words[-1][1]

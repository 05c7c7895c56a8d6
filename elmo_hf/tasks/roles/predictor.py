"""The frames of raw text: each predicate with its arguments."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import islice, tee
from pathlib import Path

from elmo_hf.io.sources import Source
from elmo_hf.model.modeling_elmo import ElmoForTokenClassification
from elmo_hf.model.tokenization_elmo import Offsets
from elmo_hf.tasks.predictor import Form, Passage, Predictor
from elmo_hf.tasks.rendering import Mark, Shown, View
from elmo_hf_settings import PRECISION
from elmo_hf_settings.reading import ReadOptions

from .data import PREDICATE, Roles
from .passes import find_frames


@dataclass(frozen=True)
class Argument:
    text: str
    role: str
    start: int  # in characters
    end: int


@dataclass(frozen=True)
class Frame:
    """One predicate, and who does what to whom in it.

    Attributes:
        predicate: It has its `text`, the `role` "V", and its `start` and `end` in the whole text.
        arguments: Each has the same, with a role such as "ARG0", the doer, or "ARGM-TMP", a time.
        sentence: Where its sentence starts and ends in the whole text.
    """

    predicate: Argument
    arguments: list[Argument]
    sentence: Offsets


@dataclass(frozen=True)
class FramedText:
    """A `text`, and the `frames` of all its sentences."""

    text: str
    frames: list[Frame]


class RoleLabeller(Predictor):
    """A model of semantic roles with its tokenizer. `load_role_labeller` makes one."""

    task, model_class = "roles", ElmoForTokenClassification
    form = Form("Frames", "Sentences", "Find frames")

    def label(
        self,
        texts: Iterable[object],
        *,
        wrapped: bool = False,
        pretokenized: bool = False,
        text_column: str | None = None,
    ) -> Iterator[FramedText]:
        """Yield a `FramedText` for each of `texts`. The arguments are as for `Tagger.tag`."""
        reading = ReadOptions(wrapped=wrapped, pretokenized=pretokenized)
        return self._label(self.passages_in(texts, text_column, reading))

    def predict(self, source: Source, reading: ReadOptions) -> Iterator[Shown]:
        ahead, behind = tee(self.read_passages(source, reading))
        results = self._label(passage for _, passage in ahead)
        for (document, passage), result in zip(behind, results, strict=True):
            row = {"text": result.text.rstrip("\r\n"), "frames": [*map(asdict, result.frames)]}
            yield Shown(document, [row], list(_views(passage, result)) or [View(result.text)])

    def _label(self, passages: Iterable[Passage]) -> Iterator[FramedText]:
        ahead, behind = tee(passages)
        sentences = ((x.words(at), ()) for x in ahead for at in x.sentences or [[]])
        results = find_frames(self.runner, sentences)
        for passage in behind:
            found = list(islice(results, max(1, len(passage.sentences))))
            pairs = zip(passage.sentences, found, strict=False)
            frames = [_frame(passage.text, at, roles) for at, own in pairs for roles in own]
            yield FramedText(passage.text, frames)


def load_role_labeller(
    model: str | Path, device: str | None = None, precision: str = PRECISION
) -> RoleLabeller:
    """Load a model that finds the predicates of a text, and the roles of each.

    Args:
        model: A folder or a Hub repository. `device` and `precision` are as for `load`.

    >>> rows = [(["Ada", "wrote", "notes"], [["B-ARG0", "B-V", "B-ARG1"]])]
    >>> _ = finetune(rows * 8, rows, "example-roles", task="roles", epochs=15)
    >>> [result] = load_role_labeller("example-roles").label(["Ada wrote notes"])
    >>> [(x.predicate.text, [y.role for y in x.arguments]) for x in result.frames]
    [('wrote', ['ARG0', 'ARG1'])]
    """
    return RoleLabeller.load(model, device, precision)


def _frame(text: str, at: list[Offsets], roles: Roles) -> Frame:
    places = ((at[span.start][0], at[span.end - 1][1], span.type) for span in roles.spans)
    parts = [Argument(text[start:end], role, start, end) for start, end, role in places]
    [predicate] = (part for part in parts if part.role == PREDICATE)
    return Frame(predicate, [x for x in parts if x is not predicate], (at[0][0], at[-1][1]))


def _views(passage: Passage, result: FramedText) -> Iterator[View]:
    """A copy of its sentence for each frame. A sentence without any says so."""
    frames = defaultdict(list)
    for frame in result.frames:
        frames[frame.sentence].append(frame)
    for words in passage.sentences:
        first, last = words[0][0], words[-1][1]
        if not frames[first, last]:
            yield View(f"{result.text[first:last]} (no predicate)\n")
        for frame in frames[first, last]:
            parts = [frame.predicate, *frame.arguments]
            marks = [Mark(x.start - first, x.end - first, x.role) for x in parts]
            yield View(f"{result.text[first:last]}\n", marks)

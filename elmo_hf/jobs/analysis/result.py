"""An analysis holds what every chosen task has found in one document."""

from dataclasses import asdict, dataclass, field

from elmo_hf.tasks.coreference.predictor import Mention, ResolvedText
from elmo_hf.tasks.result import Mark, Result, View
from elmo_hf.tasks.roles.predictor import Frame, FramedText
from elmo_hf.tasks.tagging.entities import Entity, TaggedText
from elmo_hf.tasks.tagging.meanings import MEANINGS


@dataclass(frozen=True)
class Word:
    text: str
    start: int  # in characters
    end: int
    pos: str | None


@dataclass(frozen=True)
class Sentence:
    text: str
    start: int
    end: int
    words: list[Word]

    def to_dict(self) -> dict[str, object]:
        return {**vars(self), "words": [dict(vars(word)) for word in self.words]}


@dataclass(frozen=True)
class _PartsOfSpeech(Result):
    text: str
    words: list[Word]

    def to_dict(self) -> dict[str, object]:
        return asdict(self)

    def views(self) -> list[View]:
        return [View(self.text, [Mark(x.start, x.end, str(x.pos)) for x in self.words])]

    def explain(self, key: str) -> str:
        return MEANINGS.get(key) or super().explain(key)


@dataclass(frozen=True)
class Analysis(Result):
    """An analysis is all that was found in a document. What no chosen task gives is None.

    Every `start` and `end` counts characters in the document.

    Attributes:
        text: The document.
        sentences: Each has its `text`, `start`, `end` and `words`.
        words: Those of all the sentences. Each has its `text`, `start`, `end` and `pos`, which is
            its part of speech.
        entities: As a tagger gives them.
        frames: As a role labeller gives them.
        clusters: As a resolver gives them.
        resolved_text: The text with names in place of its pronouns, as a resolver gives it.
    """

    text: str
    sentences: list[Sentence]
    has_pos: bool = field(repr=False)
    tagged: TaggedText | None = None
    framed: FramedText | None = None
    resolved: ResolvedText | None = None

    @property
    def words(self) -> list[Word]:
        return [word for sentence in self.sentences for word in sentence.words]

    @property
    def entities(self) -> list[Entity] | None:
        return self.tagged.entities if self.tagged else None

    @property
    def frames(self) -> list[Frame] | None:
        return self.framed.frames if self.framed else None

    @property
    def clusters(self) -> list[list[Mention]] | None:
        return self.resolved.clusters if self.resolved else None

    @property
    def resolved_text(self) -> str | None:
        return self.resolved.resolved_text if self.resolved else None

    def to_dict(self) -> dict[str, object]:
        """Return the `text` and the `sentences`, with any `entities`, `frames` and `clusters`."""
        row: dict[str, object] = {"text": self.text}
        row["sentences"] = [sentence.to_dict() for sentence in self.sentences]
        if self.tagged:
            row["entities"] = [asdict(entity) for entity in self.tagged.entities]
        if self.framed:
            row["frames"] = self.framed.to_dict()["frames"]
        if self.resolved:
            row["clusters"] = self.resolved.to_dict()["clusters"]
        return row

    def sections(self) -> dict[str, Result]:
        # The marks of different tasks cross each other, so each has its own copy of the text.
        sections = {
            "Entities": self.tagged,
            "Clusters": self.resolved,
            "Frames": self.framed,
            "Parts of speech": _PartsOfSpeech(self.text, self.words) if self.has_pos else None,
        }
        return {title: result for title, result in sections.items() if result}

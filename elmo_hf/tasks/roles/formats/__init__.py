"""These are the formats of sentences with their semantic roles."""

from elmo_hf.tasks.reading import Formats

from . import conll, frames, ontonotes


def _from_tuple(row: object) -> dict[str, object] | None:
    match row:
        case [words, labels]:
            return {"words": words, "frames": labels}
    return None


FORMATS = Formats(
    of_files={"columns": conll},
    of_tables=[ontonotes, frames],
    from_tuple=_from_tuple,
    other_containers=["tsv", "csv"],
    headings=["words", "tokens", "frames", "srl_frames"],
)

"""These are the formats of questions with their passages and answers."""

from elmo_hf.tasks.reading import Formats

from . import mrqa, questions, squad


def _from_tuple(row: object) -> dict[str, object] | None:
    match row:
        case [question, passage, answers]:
            return {"question": question, "context": passage, "answers": answers}
    return None


FORMATS = Formats(
    of_files={},
    of_tables=[mrqa, squad, questions],
    from_tuple=_from_tuple,
    other_containers=["tsv", "csv"],
    headings=questions.HEADINGS,
)

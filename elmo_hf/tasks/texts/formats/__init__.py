"""These are the formats of texts, or pairs of texts, with their labels."""

from elmo_hf.io.text_columns import Shape
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.tasks.reading import Formats
from elmo_hf_settings.reading import MULTIPLE

from . import label_first, parallel, texts, trees


def formats_for(like: ElmoConfig | None) -> Formats[texts.LabelledText]:
    """Make the table of formats. The columns that a model was trained on are looked for first."""
    columns = list(like.text_columns) if like else []
    shape = Shape([len(columns)] if columns else [1, 2], columns)
    label_set = like.label_names if like and like.problem_type == MULTIPLE else []
    trained_on = {name.lower() for name in [*columns, *label_set] if not name.isdigit()}
    return Formats(
        of_files={"parallel": parallel, "label-first": label_first, "trees": trees},
        of_tables=[texts.Texts(shape, label_set)],
        from_tuple=_from_tuple,
        other_containers=["fasttext", "tsv", "csv"],
        headings=texts.HEADINGS | trained_on,
    )


def _from_tuple(row: object) -> dict[str, object] | None:
    match row:
        case [str() as text, {"cats": cats}]:  # spaCy's
            return {"text": text, "label": cats}
        case [first, second, label]:
            return {"text": first, "text_pair": second, "label": label}
        case [text, label]:
            return {"text": text, "label": label}
    return None

"""The exports of Prodigy and Label Studio become flat records of what an annotator accepted."""

from collections.abc import Iterator

from .records import Notes, Record
from .table import Table

UNLABELLED = "records left out as rejected, skipped or not annotated"
BOOKKEEPING = ["annotator", "annotation_id", "created_at", "updated_at", "lead_time", "answer"]

Values = dict[str, object]


def accepted(table: Table, notes: Notes) -> Table:
    """Keep the records that an annotator accepted, and count the others."""
    if "answer" in table.reading.columns:  # the answers are the labels, and not Prodigy's verdicts
        return table
    return table.replace(_accepted_records(table, notes))


def _accepted_records(table: Table, notes: Notes) -> Iterator[Record]:
    for place, exported in table:
        values = _flattened(exported)
        if values is None:
            notes.count(UNLABELLED)
        else:
            yield Record(place, values)


def _flattened(values: Values) -> Values | None:
    if values.get("answer") in ("reject", "ignore") or values.get("accept") == []:  # Prodigy
        return None
    if "_input_hash" in values and "answer" not in values:  # a suggestion that nobody has seen
        return None
    if values.get("answer") == "accept" or "annotation_id" in values:
        values = {key: x for key, x in values.items() if key not in BOOKKEEPING and key[:1] != "_"}
        return values if "options" in values else {**values, "spans": values.get("spans", [])}
    data, annotations = values.get("data"), values.get("annotations", values.get("completions"))
    if isinstance(data, dict) and isinstance(annotations, list):
        return _from_label_studio(data, annotations)
    return values


def _from_label_studio(data: Values, annotations: list[object]) -> Values | None:
    """Read the annotation that is marked as the ground truth, or else the first."""
    done = [x for x in annotations if isinstance(x, dict) and not x.get("was_cancelled")]
    if not done:
        return None
    results = max(done, key=lambda x: bool(x.get("ground_truth"))).get("result") or []
    values = [x.get("value") for x in results if isinstance(x, dict)]
    found = [value for value in values if isinstance(value, dict)]
    choices = [choice for value in found for choice in value.get("choices", [])]
    ratings = [value[key] for value in found for key in ("rating", "number") if key in value]
    texts = [value for value in data.values() if isinstance(value, str)]
    return {
        **({"text": texts[0]} if len(texts) == 1 else data),
        "spans": [value for value in found if "labels" in value],
        "label": choices or ratings or None,
    }

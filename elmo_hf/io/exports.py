"""The exports of annotation tools, as flat records."""

from collections import Counter
from collections.abc import Iterable, Iterator

from elmo_hf_settings.reading import ReadOptions

from .records import Record

UNLABELLED = "records left out as rejected, skipped or not annotated"
BOOKKEEPING = ["annotator", "annotation_id", "created_at", "updated_at", "lead_time", "answer"]


def accepted(
    records: Iterable[Record], reading: ReadOptions, left_out: Counter[str]
) -> Iterator[Record]:
    """Those that an annotator accepted. The others are counted."""
    is_an_export = "answer" not in reading.columns  # or else the answers are the labels
    for record in records:
        values = _flattened(record.values) if is_an_export else record.values
        if values is None:
            left_out[UNLABELLED] += 1
        else:
            yield Record(record.place, values)


def _flattened(values: dict[str, object]) -> dict[str, object] | None:
    if values.get("answer") in ("reject", "ignore") or values.get("accept") == []:  # Prodigy
        return None
    if "_input_hash" in values and "answer" not in values:  # a suggestion that nobody has seen
        return None
    if values.get("answer") == "accept" or "annotation_id" in values:
        values = {key: x for key, x in values.items() if key not in BOOKKEEPING and key[:1] != "_"}
        return {"spans": [], **values} if "options" not in values else values
    data, annotations = values.get("data"), values.get("annotations", values.get("completions"))
    if isinstance(data, dict) and isinstance(annotations, list):
        return _from_label_studio(data, annotations)
    return values


def _from_label_studio(
    data: dict[str, object], annotations: list[object]
) -> dict[str, object] | None:
    """Of several annotations, the ground truth counts, or else the first."""
    done = [x for x in annotations if isinstance(x, dict) and not x.get("was_cancelled")]
    if not done:
        return None
    results = max(done, key=lambda x: bool(x.get("ground_truth"))).get("result") or []
    found = [
        x["value"] for x in results if isinstance(x, dict) and isinstance(x.get("value"), dict)
    ]
    choices = [choice for value in found for choice in value.get("choices", [])]
    ratings = [value[key] for value in found for key in ("rating", "number") if key in value]
    texts = [value for value in data.values() if isinstance(value, str)]
    return {
        **({"text": texts[0]} if len(texts) == 1 else {}),
        **data,
        "spans": [value for value in found if "labels" in value],
        "label": choices or ratings or None,
    }

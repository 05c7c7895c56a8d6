"""CoNLL-U gives parts of speech, unless an option names another column or a key of the last."""

from collections import defaultdict
from collections.abc import Iterator

from elmo_hf.io.conllu import COLUMNS, features, is_conllu, read_blocks
from elmo_hf.io.files import File
from elmo_hf.io.records import Notes, Record
from elmo_hf.io.table import Table
from elmo_hf.model.label_schemes import OUTSIDE
from elmo_hf.tasks.tagging.schemes import holds_entities
from elmo_hf.tasks.tagging.sentences import LabelledWord, Sentence

from .columns import describe, require_the_best_labels

recognise = is_conllu


def read(file: File, notes: Notes) -> Iterator[Sentence]:
    sentences = [
        [
            Record(file.place(line), dict(zip(COLUMNS, cells, strict=True)))
            for line, cells in block.rows
            if cells[0].isdigit()
        ]
        for block in read_blocks(file)
    ]
    records = (record for sentence in sentences for record in sentence)
    table = Table(records, file.reading, is_typed=False, sample_size=None)
    if not table.sample:
        return
    word_key = table.named(file.reading.word_column or "form", "--word-column")
    asked = next(iter(file.reading.label_columns), "").lower()
    keys = _keys_of_the_last_column(table)
    feature = asked if asked in keys and asked not in COLUMNS else None
    label_key = "misc" if feature else table.named(asked or "upos", "--label-column")
    if not asked:
        require_the_best_labels(table, label_key)
    notes.choose(describe(table, word_key, label_key) + (f", under {feature}=" if feature else ""))
    for key in (key for key, labels in keys.items() if not feature and holds_entities(labels)):
        notes.remark(
            f"entities are in {key}= of the last column: read them with --label-column {key}"
        )

    def labelled(record: Record) -> LabelledWord:
        cell = str(record.values[label_key])
        label = features(cell).get(feature, OUTSIDE) if feature else cell
        return LabelledWord(record.place, str(record.values[word_key]), label)

    yield from (Sentence([*map(labelled, sentence)]) for sentence in sentences if sentence)


def _keys_of_the_last_column(table: Table) -> dict[str, list[str]]:
    values = defaultdict(list)
    for cell in table.values("misc"):
        for key, value in features(str(cell)).items():
            values[key].append(value)
    return values

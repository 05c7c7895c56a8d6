"""This is the table of the formats that give records to any job. Each has a test of its own."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import NamedTuple

from . import conllu, fasta, fasttext, json_records, prose
from .cells import read_cells, separator_of
from .files import File
from .foreign import unread_format
from .headings import table_records
from .records import Record


class Format(NamedTuple):
    recognise: Callable[[File], bool]
    records: Callable[[File], Iterator[Record]]
    is_typed: bool = True  # False if every value is the text of a cell
    is_prose: bool = False  # whether its records are the lines of a text, or all of it


def format_of(file: File) -> str:
    """Return the format that the user has named, or else the first that recognises the file."""
    wanted = file.wanted.formats
    if named := named_format(file):
        return named
    # Plain text would take in fastText's labels and brat's annotations, so they are always tested.
    tested = [name for name in FORMATS if name in wanted or name == "fasttext"]
    found = next((name for name in tested if FORMATS[name].recognise(file)), None)
    if found and found in wanted and file.path.suffix.lower() != ".ann":
        return found
    if not file.sample:
        return wanted[-1]  # in which the job finds nothing, and says so in its own words
    raise refusal(file)


def named_format(file: File) -> str | None:
    named, wanted = file.reading.input_format, file.wanted.formats
    if named is not None and named not in wanted:
        raise ValueError(f"input_format must be one of {', '.join(wanted)}, not {named!r}")
    return named


def refusal(file: File, what: str | None = None) -> ValueError:
    """Make the error for a file in a format that the job does not read, and name it if we can."""
    what = what or unread_format(file) or _other_format(file)
    found = f"it is {what}" if what else f"its first line is {file.data_sample[0]!r:.60}"
    return ValueError(
        f"{file.name} is in none of the formats that this job takes: {found}. We do not read that "
        f"format here, but we do read {', '.join(file.wanted.formats)}; --input-format names one"
    )


def _other_format(file: File) -> str | None:
    unmistakable = ["html", "jsonl", "json", "fasta", "conllu", "fasttext"]
    return next((name for name in unmistakable if FORMATS[name].recognise(file)), None)


def _is_parquet(file: File) -> bool:
    if not file.path.is_file():
        return False
    with file.path.open("rb") as stream:
        return stream.read(5) == b"PAR1\x15"


def _parquet_records(file: File) -> Iterator[Record]:
    if find_spec("pyarrow") is None:
        raise ValueError(f'{file.name} is Parquet, which needs: pip install "elmo-hf[parquet]"')
    from .parquet import parquet_records

    return parquet_records(file)


def _table(separators: str, suffix: str) -> Format:
    def recognise(file: File) -> bool:
        separator = separator_of(file)
        if separator is None:  # a single column
            return suffix in file.suffixes or (suffix == ".tsv" and _begins_with_a_column(file))
        # Where plain text is taken too, a comma proves nothing.
        takes_prose = "text" in file.wanted.formats or "document" in file.wanted.formats
        return separator in separators and (not takes_prose or _is_declared(file, separator))

    def records(file: File) -> Iterator[Record]:
        found = separator_of(file)
        separator = found if found and found in separators else separators[0]
        return table_records(file, read_cells(file, separator))

    return Format(recognise, records, is_typed=False)


def _begins_with_a_column(file: File) -> bool:
    asked = {name.lower() for name in file.reading.columns}
    return bool(file.sample) and file.sample[0].strip('" ').lower() in asked


def _is_declared(file: File, separator: str) -> bool:
    """Tell whether the file's name, an option or a heading of usual names makes it a table."""
    cells = [cell.strip('"').lower() for cell in file.data_sample[0].split(separator)]
    has_heading = all(x.isidentifier() or not x for x in cells) and {*cells} & {*file.wanted.names}
    return bool(file.suffixes & {".csv", ".tsv"} or file.reading.columns or has_heading)


FORMATS = {  # in the order in which they are tested. The first two are not made of lines of text
    "parquet": Format(_is_parquet, _parquet_records),
    "eml": Format(prose.is_mail, prose.mail_records, is_prose=True),
    "html": Format(prose.is_html, prose.html_records, is_prose=True),
    "jsonl": Format(json_records.is_json_lines, json_records.json_lines),
    "json": Format(json_records.is_json, json_records.json_array),
    "fasta": Format(fasta.is_fasta, fasta.fasta_records),
    "conllu": Format(conllu.is_conllu, conllu.conllu_records),
    "fasttext": Format(fasttext.is_fasttext, fasttext.fasttext_records, is_typed=False),
    "tsv": _table("\t", ".tsv"),
    "csv": _table(",;|", ".csv"),
    "text": Format(lambda _: True, prose.line_records, is_prose=True),
    "document": Format(lambda _: True, prose.document_records, is_prose=True),
}

"""A job that writes a result for each line or record settles here where and how it writes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from elmo_hf.io.results import format_for, write_text
from elmo_hf.io.sources import Source, are_several, paths_of


class Destination:
    """A destination is a `file` or else standard output, with the `format` if any was chosen."""

    def __init__(
        self, source: Source, output: str | Path | None, chosen: str | None, formats: Sequence[str]
    ) -> None:
        if chosen not in (None, *formats):
            raise ValueError(f"the format must be one of {', '.join(formats)}, not {chosen!r}")
        self.file = None if output is None else Path(output)
        self.format = chosen or format_for(self.file, formats)
        self._inputs = paths_of(source) or []

    @property
    def names_files(self) -> bool:
        """Say whether a result has to name the file that it comes from."""
        return are_several(self._inputs)

    def write(self, parts: Iterable[str], *models: str | Path) -> None:
        """Write the text, unless it would replace an input or a part of a model."""
        write_text(parts, self.file, reads=[*self._inputs, *models])

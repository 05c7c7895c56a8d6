"""Convert an original ELMo checkpoint into a folder that `from_pretrained` loads."""

import re
from pathlib import Path

from elmo_hf.io.atomic import require_vacant, staged
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.model.unspaced import rule_for
from elmo_hf.sharing.cards import CARD, Origin, make_card

from .catalogue import Release, releases
from .checkpoint import Checkpoint
from .download import is_url
from .formats import Name
from .sources import read_checkpoint

__all__ = ["convert"]

SEGMENTED_LANGUAGES = {"ja", "zh"}  # their published models read text that is split into words
_PROTEINS = re.compile("seqvec|uniref", re.IGNORECASE)


def convert(
    source: Name,
    out: str | Path,
    *,
    options: Name = None,
    weights: Name = None,
    vocabulary: Name = None,
    split: str | None = None,
    bilm_only: bool = False,
) -> ElmoConfig:
    """Convert a folder, file, archive, URL or published release, and return its configuration.

    Args:
        source: An original checkpoint, or a name from `elmo-hf list`. A checkpoint that cannot be
            converted raises a `ValueError`.
        out: A new or empty folder, which appears only when it is complete.
        options: The options file, if `source` has none or several.
        weights: The weights file, if `source` has none or several.
        vocabulary: The vocabulary file, if `source` has none or several.
        split: Whether raw text is split into "words" or "characters". Proteins need "characters".
        bilm_only: Whether to leave out a softmax or a task's head.

    >>> convert("elmo_weights.hdf5", "my-elmo", options="elmo_options.json")  # doctest: +SKIP
    """
    files = {"options": options, "weights": weights, "vocabulary": vocabulary}
    return convert_checkpoint(source, Path(out), files, split, bilm_only).config


def convert_checkpoint(
    source: Name | Release, out: Path, files: dict[str, Name], split: str | None, bilm_only: bool
) -> Checkpoint:
    """Convert as `convert` does, and return the checkpoint with its notes for the user."""
    require_vacant(out)
    if isinstance(source, str) and not is_url(source) and not Path(source).exists():
        source = releases().get(source, source)
    release = source if isinstance(source, Release) else None
    path = Path(release.name if release else str(source or files["weights"] or "")).absolute()
    with staged(out) as folder:
        checkpoint = read_checkpoint(source, files, bilm_only, folder.parent)
        if split is None:
            split = release.split if release else _split_by_name(path)
        if split == "characters":
            checkpoint.notes.append("Each character of raw text is a word, as for proteins.")
        checkpoint.config.language = release.language if release else None
        model = checkpoint.model()
        model.save_pretrained(folder)
        _tokenizer(checkpoint, split).save_pretrained(folder)
        make_card(model, _origin(checkpoint, release, path.name)).save(folder / CARD)
    return checkpoint


def _split_by_name(path: Path) -> str:
    """Choose characters if the name of a source, or of its folder, shows that it reads proteins."""
    return "characters" if _PROTEINS.search(f"{path.parent.name}/{path.name}") else "words"


def _tokenizer(checkpoint: Checkpoint, split: str) -> ElmoTokenizer:
    options = checkpoint.tokenizer_options
    if checkpoint.config.language in SEGMENTED_LANGUAGES:
        rule = "refuse"
    else:
        rule = rule_for(options.get("vocabulary") or options.get("feature_words") or [])
    width = checkpoint.config.max_characters_per_token
    return ElmoTokenizer(width, split=split, unspaced_scripts=rule, **options)


def _origin(checkpoint: Checkpoint, release: Release | None, name: str) -> Origin:
    if release is None:
        return Origin(
            [f"Converted from {name}, in this format: {checkpoint.kind}.", *checkpoint.notes]
        )
    lines = [
        f"Converted from the release {release.name}: {release.description}.",
        f"Published by {release.publisher}, at {release.urls[-1]}",
        f"Terms: {release.terms}",
    ]
    return Origin([*lines, *checkpoint.notes], release.language, release.license, release.citation)

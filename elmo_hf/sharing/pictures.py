"""Draw charts. They need matplotlib, which is in the `plots` extra."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from elmo_hf.io.atomic import staged
from elmo_hf.io.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CONTEXT_WORDS = 4  # on each side, in a label
MAX_NUMBERED_USES = 12  # with more, a cell is too small for its number


class WordInContext(Protocol):
    @property
    def words(self) -> list[str]: ...

    @property
    def position(self) -> int: ...


def can_plot() -> bool:
    return find_spec("matplotlib") is not None


def plot_uses(uses: Sequence[WordInContext], cosines: np.ndarray) -> "Figure":
    """Draw the cosines between a word's uses, as one square for each layer."""
    count = len(uses)
    side = min(12, 1.2 + 0.5 * count)
    figure = _figure(4 + side * len(cosines), side + 0.4)
    panels = figure.subplots(1, len(cosines), sharey=True)
    for layer, (panel, square) in enumerate(zip(panels, cosines, strict=True)):
        image = panel.imshow(square, cmap="Blues", vmin=min(cosines.min(), 0.99), vmax=1)
        panel.set_title(f"layer {layer}")
        panel.set_xticks(range(count), [str(number + 1) for number in range(count)])
        if count <= MAX_NUMBERED_USES:
            for (row, column), value in np.ndenumerate(square):
                colour = "white" if image.norm(value) > 0.6 else "black"
                panel.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour)
    labels = [f"{context_of(use)}  {number}" for number, use in enumerate(uses, start=1)]
    panels[0].set_yticks(range(count), labels, parse_math=False)
    figure.colorbar(image, ax=panels, label="cosine", shrink=0.8)
    return figure


def plot_training(
    layer_weights: Sequence[float], scores: Sequence[float], measure: str
) -> "Figure":
    figure = _figure(8, 2.8)
    weights, curve = figure.subplots(1, 2)
    bars = weights.bar([f"layer {i}" for i in range(len(layer_weights))], layer_weights)
    weights.bar_label(bars, fmt="%.2f")
    weights.set(title="Learned layer weights", ylim=(0, 1.1))
    curve.plot(range(1, len(scores) + 1), 100 * np.array(scores), marker="o")
    curve.set(title=f"Development {measure}", xlabel="epoch")
    curve.xaxis.get_major_locator().set_params(integer=True)
    return figure


def plot_senses(
    word: str, points: np.ndarray, senses: np.ndarray, uses: np.ndarray, files: Sequence[str]
) -> "Figure":
    """Draw a word's uses along their two main directions, and each file's share of each sense."""
    figure = _figure(10, 4)
    cloud, bars = figure.subplots(1, 2)
    points = np.pad(points, [(0, 0), (0, 1)])  # a single use has only one direction
    shares = uses / uses.sum(0).clip(min=1)  # (senses, files)
    for sense, share in enumerate(shares):
        cloud.scatter(*points[senses == sense, :2].T, s=8, label=f"sense {sense}")
        bars.barh(range(len(files)), share, left=shares[:sense].sum(0))
    cloud.set_title(printable(f"Uses of {word}"), parse_math=False)
    cloud.set(xticks=[], yticks=[])
    cloud.legend()
    names = [printable(Path(name).name[:30]) for name in files]
    bars.set_yticks(range(len(files)), names, parse_math=False)
    bars.set(title="Share of each sense", xlim=(0, 1))
    return figure


def save_figure(figure: "Figure", path: Path) -> None:
    """Save a figure in the format that the file's extension names."""
    with staged(path) as partial:
        figure.savefig(partial, format=path.suffix[1:] or "png", dpi=110)


def _figure(width: float, height: float) -> "Figure":
    if not can_plot():
        raise ValueError('pictures need matplotlib: pip install "elmo-hf[plots]"')
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def context_of(use: WordInContext) -> str:
    at, words = use.position, [word[:20] for word in use.words]
    before, after = words[max(0, at - CONTEXT_WORDS) : at], words[at + 1 : at + 1 + CONTEXT_WORDS]
    return printable(" ".join([*before, f"[{words[at]}]", *after]))

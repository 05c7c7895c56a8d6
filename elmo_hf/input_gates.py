"""An LSTM's input products, taken ahead of its steps. Gates are wide, so few are held at once."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from .buffers import buffer
from .products import Product, prepared

GATES_AT_ONCE = 3 * 2**20  # 12 MiB: 192 rows at the original size
MAX_HEIGHT = 384  # rows in a product, which more make no faster
PADDING = 16  # between rows: a power of two apart, they would compete for the same cache lines

Blocks = list[tuple[Tensor, list[int]]]  # the rows of a run of steps, and how many each step has


def gates_by_step(
    layer: nn.Module, width: int, table: Tensor, index: Tensor, sizes: list[int]
) -> Iterator[Tensor]:
    """`layer(table[index]).split(sizes)`, for a layer with `width` outputs."""
    for rows, counts in _blocks(index, sizes, _height(width)):
        yield from layer(table.index_select(0, rows)).split(counts)


def gates_in_place(
    layer: nn.Module, width: int, table: Tensor, index: Tensor, sizes: list[int]
) -> Iterator[Tensor]:
    """The same for CPU inference. A step's gates may be changed, and last until the next step."""
    height = _height(width)
    project = prepared(layer, [height] * (len(index) // height))
    if len(index) <= height or len(index.unique()) == len(index):
        blocks = _blocks(index, sizes, height)
        yield from _ahead(
            project, table, blocks, buffer(_tallest(blocks), width + PADDING)[:, :width]
        )
        return

    # The gates of the commonest words are computed once, and those of the rest as they come.
    counts = index.bincount()
    common = counts.topk(min(height, int((counts > 1).sum()))).indices
    places = torch.full_like(counts, -1).index_copy_(0, common, torch.arange(len(common)))[index]
    rare = places < 0
    blocks = _blocks(index[rare], [int(step.sum()) for step in rare.split(sizes)], height)
    places[rare] = len(common) + torch.cat([torch.arange(len(rows)) for rows, _ in blocks])

    held = buffer(len(common) + _tallest(blocks), width + PADDING)
    gates = buffer(max(sizes), width + PADDING)
    project(table.index_select(0, common), held[: len(common), :width])
    refills = _ahead(project, table, blocks, held[len(common) :, :width])
    for step, _ in zip(places.split(sizes), refills, strict=True):
        yield torch.index_select(held, 0, step, out=gates[: len(step)])[:, :width]


def _ahead(project: Product, table: Tensor, blocks: Blocks, held: Tensor) -> Iterator[Tensor]:
    for rows, counts in blocks:
        if len(rows):
            project(table.index_select(0, rows), held[: len(rows)])
        yield from held[: len(rows)].split(counts)


def _height(width: int) -> int:
    return max(1, min(MAX_HEIGHT, GATES_AT_ONCE // width))


def _tallest(blocks: Blocks) -> int:
    return max(len(rows) for rows, _ in blocks)


def _blocks(index: Tensor, sizes: list[int], height: int) -> Blocks:
    """Runs of steps that have at most `height` rows together, or else a step by itself."""
    runs: list[list[int]] = []
    room = -1
    for size in sizes:
        if size > room:
            runs.append([])
            room = height
        runs[-1].append(size)
        room -= size
    return list(zip(index.split([sum(run) for run in runs]), runs, strict=True))

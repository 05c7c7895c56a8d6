"""An LSTM's input products, taken ahead of its steps. Gates are wide, so few are held at once."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from .buffers import buffer
from .products import Product, prepared

HEIGHT = 192  # rows in a product, which more make little faster: 12 MiB at the original size
REUSE_SIZE = 256  # from narrower inputs, gates are computed as quickly as they are copied


def gates_by_step(
    layer: nn.Module, table: Tensor, index: Tensor, sizes: list[int]
) -> Iterator[Tensor]:
    """`layer(table[index]).split(sizes)`"""
    for block, rows in _blocks(index, sizes):
        yield from layer(table.index_select(0, rows)).split(block)


def gates_in_place(
    layer: nn.Linear, table: Tensor, index: Tensor, sizes: list[int]
) -> Iterator[Tensor]:
    """The same for CPU inference. Each step's gates may be changed, and last until the next's."""
    project, height = prepared(layer), min(max(HEIGHT, *sizes), len(index))
    repeats = len(index) > HEIGHT and len(index.unique()) < len(index)
    if not repeats or layer.in_features < REUSE_SIZE:
        yield from _ahead(project, table, index, sizes, buffer(height, layer.out_features))
        return

    # The gates of the commonest words are computed once, and those of the rest as they come.
    common = index.bincount().argsort(descending=True, stable=True)[:HEIGHT]
    held = buffer(len(common) + height, layer.out_features)
    project(table.index_select(0, common), held[: len(common)])
    places = index.new_full((len(table),), -1)
    places = places.index_copy_(0, common, torch.arange(len(common)))[index]  # in `held`
    rare = places < 0
    counts = [int(step.sum()) for step in rare.split(sizes)]
    in_block = [torch.arange(len(rows)) for _, rows in _blocks(index[rare], counts)]
    places[rare] = len(common) + torch.cat(in_block)
    refills = _ahead(project, table, index[rare], counts, held[len(common) :])
    gates = buffer(max(sizes), layer.out_features)
    for step, _ in zip(places.split(sizes), refills, strict=True):
        yield torch.index_select(held, 0, step, out=gates[: len(step)])


def _ahead(
    project: Product, table: Tensor, index: Tensor, sizes: list[int], held: Tensor
) -> Iterator[Tensor]:
    for block, rows in _blocks(index, sizes):
        if len(rows):
            project(table.index_select(0, rows), held[: len(rows)])
        yield from held[: len(rows)].split(block)


def _blocks(index: Tensor, sizes: list[int]) -> Iterator[tuple[list[int], Tensor]]:
    """Runs of steps with at most `HEIGHT` rows together, or else a step alone; and those rows."""
    blocks: list[list[int]] = []
    room = -1
    for size in sizes:
        if size > room:
            blocks.append([])
            room = HEIGHT
        blocks[-1].append(size)
        room -= size
    return zip(blocks, index.split([sum(block) for block in blocks]), strict=True)

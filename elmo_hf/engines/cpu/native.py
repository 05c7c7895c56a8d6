"""Call the C kernels in `csrc/`, for inference on x86.

Installing builds them on Linux with gcc. Without them, torch does the same work more slowly. They
check the indices that they are given, and every shape and type is checked here.
"""

import ctypes
import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from ctypes import byref, c_float
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from elmo_hf.model.convolution import Convolution
from elmo_hf.model.crf import LOWEST, MARGIN, Sweeps
from elmo_hf.model.features import CharacterFeatures
from elmo_hf.model.word_encoder import Highway, WordEncoder

from . import structures
from .kernels import Block, Kernels, PreparedLstm, Product
from .structures import address, longs, matrix

BUILDS = ["avx2", "avx2_vnni", "avx512", "avx512_vnni"]
INTERFACE_VERSION = 2  # a checkout may still hold a library that was built from other sources
NO_MEMORY, BAD_INDEX = 1, 2  # as in `Status` of vectors.h

Convolving = WordEncoder | CharacterFeatures


@dataclass(frozen=True)
class Layer:
    """A layer is a product that the kernels can also take by themselves, in a recurrence."""

    library: ctypes.CDLL
    linear: structures.Linear
    shape: tuple[int, int]  # (outputs, inputs)
    tensors: tuple[Tensor, ...]  # to which `linear` points

    def __call__(self, x: Tensor, out: Tensor) -> Tensor:
        (outputs, inputs), rows, x = self.shape, x.shape[0], _by_rows(x)
        source, target = matrix(x, rows, inputs), matrix(out, rows, outputs)
        _check(self.library.run_linear(byref(self.linear), source, target, torch.get_num_threads()))
        return out


class Speller:
    """A speller turns the ids of (..., characters) into a vector for each word: (..., filters)."""

    def __init__(
        self, library: ctypes.CDLL, module: Convolving, highways: list[Product], **options: float
    ) -> None:
        self.library = library
        self.kept = highways, [x.detach() for x in module.parameters()]
        alphabet, size = module.characters.weight.shape
        convolutions = [_convolution(cast(Convolution, x), size) for x in module.convolutions]
        self.filters = sum(convolution.filters for convolution in convolutions)
        layers = [_linear(product, self.filters, self.filters) for product in highways]
        self.speller = structures.Speller(
            matrix(module.characters.weight, alphabet, size),
            (structures.Convolution * len(convolutions))(*convolutions),
            (structures.Linear * len(layers))(*layers),
            count=len(convolutions),
            depth=len(layers) // 2,
            **options,
        )

    def __call__(self, ids: Tensor) -> Tensor:
        *shape, width = ids.shape
        out = torch.empty(*shape, self.filters, dtype=torch.float32, device="cpu")
        target = structures.Matrix(out.data_ptr(), math.prod(shape), self.filters, self.filters)
        arguments = byref(self.speller), longs(ids.numpy()), width, target
        _check(self.library.read_characters(*arguments, torch.get_num_threads()))
        return out


class SentenceReader:
    """This is the `ReadSentence` of two stacks of LSTMs."""

    def __init__(self, library: ctypes.CDLL, stacks: list[list[PreparedLstm]], skips: bool) -> None:
        self.library, self.stacks, self.skips = library, stacks, skips
        forward, backward = stacks
        size, self.inputs, self.depth = forward[0].size, _shape(forward[0].input)[1], len(forward)
        widths = [self.inputs] + [size] * (self.depth - 1)  # of what each LSTM reads
        pairs = zip(forward + backward, 2 * widths, strict=True)
        self.lstms = (structures.Lstm * (2 * self.depth))(*(_lstm(*x, size) for x in pairs))
        self.outputs = 2 * self.depth * size

    def __call__(self, x: Tensor, out: Tensor, steps: int) -> Tensor:
        (_, words, columns), x = out.shape, _by_rows(x)
        if not (0 < steps <= words and self.outputs <= columns):
            raise RuntimeError(f"{steps} steps of {self.outputs} outputs do not fit {out.shape}")
        source, target = matrix(x, 1, words, self.inputs), matrix(out, 1, words, columns)
        arguments = self.lstms, self.depth, self.skips, source, target, steps
        _check(self.library.read_sentence(*arguments, torch.get_num_threads()))
        return out


class Build(Kernels):
    """A build is one library of the kernels, which was compiled for one set of instructions."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self.library = library

    def floats(self, weight: Tensor, bias: Tensor | None) -> Product:
        outputs, inputs = weight.shape
        linear = structures.Linear(address(weight, outputs, inputs))
        return self._layer(linear, (outputs, inputs), bias, weight.detach())

    def integers(self, levels: Tensor, steps: Tensor, bias: Tensor | None) -> Product:
        outputs, inputs = levels.shape
        panel = self.library.panel_outputs()
        # This is the layout of `Linear` in linear.h.
        levels = F.pad(levels, (0, -inputs % self.library.lanes(), 0, -outputs % panel))
        panels = levels.reshape(len(levels) // panel, panel, -1, 4).transpose(1, 2).contiguous()
        sums = torch.cat([rows.sum(1, dtype=torch.int32) for rows in levels.split(512)])
        steps = F.pad(steps.float(), (0, -outputs % panel))
        linear = structures.Linear(panels.data_ptr(), None, steps.data_ptr(), sums.data_ptr())
        return self._layer(linear, (outputs, inputs), bias, panels, steps, sums)

    def word_speller(self, encoder: WordEncoder, products: Mapping[nn.Module, Product]) -> Speller:
        highways = cast(Iterable[Highway], encoder.highways)
        layers = [products[layer] for x in highways for layer in (x.gate, x.transform)]
        squashes = isinstance(encoder.activation, nn.Tanh)
        return Speller(self.library, encoder, layers, reads_padding=True, squashes=squashes, gain=1)

    def feature_speller(self, features: CharacterFeatures) -> Speller:
        return Speller(self.library, features, [], gain=features.gain)

    def sentence_reader(self, stacks: list[list[PreparedLstm]], skips: bool) -> SentenceReader:
        return SentenceReader(self.library, stacks, skips)

    def recur(
        self,
        lstm: PreparedLstm,
        block: Block,
        hidden: Tensor | None,
        cells: Tensor,
        out: Tensor,
        scratch: Tensor,
    ) -> None:
        size, cell_size, most_rows = lstm.size, lstm.cell_size, cells.shape[0]
        gates = matrix(block.gates, block.gates.shape[0], 4 * cell_size)
        indices = longs(block.slots), longs(block.sizes), longs(block.parents)
        state = structures.State(
            structures.Matrix() if hidden is None else matrix(hidden, hidden.shape[0], size),
            matrix(cells, most_rows, cell_size),
            matrix(scratch, most_rows, 5 * cell_size + size),
        )
        status = self.library.run_lstm(
            byref(_lstm(lstm, _shape(lstm.input)[1], size)),
            byref(structures.Block(gates, *indices, len(block.sizes), len(block.parents))),
            byref(state),
            matrix(out, len(block.slots), size),
            torch.get_num_threads(),
        )
        _check(status)

    def sweep_both_ways(
        self, emissions: Tensor, lengths: Tensor, transitions: Tensor, sums: bool
    ) -> Sweeps:
        return _sweep(self.library.sweep_both_ways, emissions, lengths, transitions, sums)

    def best_path_logits(self, emissions: Tensor, lengths: Tensor, transitions: Tensor) -> Tensor:
        limits = c_float(LOWEST), c_float(MARGIN)
        return _sweep(self.library.best_path_logits, emissions, lengths, transitions, *limits)[0]

    def _layer(
        self, linear: structures.Linear, shape: tuple[int, int], bias: Tensor | None, *kept: Tensor
    ) -> Layer:
        if bias is None:
            return Layer(self.library, linear, shape, kept)
        linear.bias = address(bias, shape[0])
        return Layer(self.library, linear, shape, (*kept, bias.detach()))


@cache
def best_build() -> Build | None:
    """Return the fastest build that this CPU can run, or None if there is none."""
    vectors = torch.backends.cpu.get_cpu_capability().lower()
    vnni = open_build(f"{vectors}_vnni")
    return vnni if vnni and vnni.library.cpu_has_vnni() else open_build(vectors)


def open_build(name: str) -> Build | None:
    spec = find_spec(f"elmo_hf._kernels_{name}")  # at the top, where a checkout finds it too
    if spec is None:
        return None
    try:
        library = ctypes.CDLL(spec.origin)
    except OSError:  # it shares torch's OpenMP, which some builds of torch lack
        return None
    if getattr(library, "interface_version", lambda: None)() != INTERFACE_VERSION:
        warnings.warn(f"{spec.origin} is out of date, and is not used: install again", stacklevel=1)
        return None
    return Build(library)


def _sweep(
    kernel: Callable[..., int],
    emissions: Tensor,
    lengths: Tensor,
    transitions: Tensor,
    *options: object,
) -> Sweeps:
    batch, words, labels = shape = emissions.shape
    emissions, transitions = emissions.contiguous(), transitions.contiguous()
    sweeps = Sweeps(*map(emissions.new_zeros, [shape, shape, (batch, words)]))
    lattice = structures.Lattice(
        address(emissions, *shape),
        address(transitions, labels + 1, labels + 1),
        *map(Tensor.data_ptr, sweeps),
        longs(lengths.numpy().reshape(batch)),
        *shape,
    )
    _check(kernel(byref(lattice), *options))
    return sweeps


def _convolution(convolution: Convolution, size: int) -> structures.Convolution:
    filters, _, width = convolution.weight.shape
    weight = address(convolution.weight, filters, size, width)
    return structures.Convolution(weight, address(convolution.bias, filters), filters, width)


def _lstm(lstm: PreparedLstm, inputs: int, size: int) -> structures.Lstm:
    """Describe an LSTM, which must read `inputs` values and give `size`."""
    gates = 4 * lstm.cell_size
    layers = [_linear(lstm.input, gates, inputs), _linear(lstm.recurrent, gates, size)]
    if lstm.projection is not None:
        layers.append(_linear(lstm.projection, size, lstm.cell_size))
    elif size != lstm.cell_size:
        raise RuntimeError("an LSTM without a projection must have as many outputs as cells")
    return structures.Lstm(
        *layers,
        size=size,
        cell_size=lstm.cell_size,
        candidate=lstm.candidate,
        forget=lstm.forget,
        gain=lstm.gain,
        forget_bias=lstm.forget_bias,
        cell_clip=math.inf if lstm.cell_clip is None else lstm.cell_clip,
        projection_clip=math.inf if lstm.projection_clip is None else lstm.projection_clip,
    )


def _linear(product: Product, *shape: int) -> structures.Linear:
    if _shape(product) != shape:
        raise RuntimeError(f"expected weights in shape {shape}, not {_shape(product)}")
    return cast(Layer, product).linear


def _shape(product: Product) -> tuple[int, int]:
    return cast(Layer, product).shape


def _by_rows(x: Tensor) -> Tensor:
    return x if x.stride(-1) == 1 else x.contiguous()


def _check(status: int) -> None:
    if status == NO_MEMORY:
        raise MemoryError("the C kernels found no memory")
    if status == BAD_INDEX:
        raise IndexError("an index, such as a character's id, is out of range")

"""An engine is kept from call to call, for as long as its model is as it was.

To check a model and describe it to the kernels takes longer than they do to read a sentence. A
snapshot tells in far less time whether anything has changed.
"""

from collections.abc import Callable
from itertools import chain
from operator import attrgetter, is_
from typing import NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary

from torch import Tensor, nn

from . import torch_internals
from .cpu.kernels import Kernels
from .eligibility import Served, why_changed

WATCHED = 1024  # weights of a matrix, by which a change that torch does not count is noticed

Model = TypeVar("Model", bound=Served)
SomeKernels = TypeVar("SomeKernels", bound=Kernels)
Engine = TypeVar("Engine")

_form = attrgetter("shape", "dtype")


class Snapshot:
    """A snapshot notices any new attribute, module, hook or weight, and any weight that has moved.

    An engine reads weights where they lie, so their values matter only if it holds rounded copies.
    A snapshot does not keep its module alive.
    """

    def __init__(self, module: nn.Module, watches_values: bool) -> None:
        _, *self.parts = module.modules()
        self.tables = [x for part in module.modules() for x in torch_internals.tables_of(part)]
        self.weights = list(module.parameters())
        self.matrices = [x for x in self.weights if watches_values and x.ndim == 2]
        # An odd stride makes a sample span the columns.
        arrays = (x.numpy(force=True).ravel() for x in self.matrices)
        self.samples = [x[:: x.size // WATCHED | 1] for x in arrays]
        self.objects = self._objects(module)
        self.layouts, self.values = self._layouts(), self._values()

    def matches(self, module: nn.Module) -> bool:
        """Compare in an order in which each test makes the next one safe."""
        objects = self._objects(module)
        if len(objects) != len(self.objects) or not all(map(is_, objects, self.objects)):
            return False
        return self._layouts() == self.layouts and self._values() == self.values

    def _objects(self, module: nn.Module) -> list[object]:
        classes = map(type, chain([module], self.parts, self.weights))
        return [*classes, *chain.from_iterable(map(dict.values, self.tables))]

    def _layouts(self) -> list[object]:
        readers = Tensor.data_ptr, Tensor.is_contiguous, _form
        return [list(map(read, self.weights)) for read in readers]

    def _values(self) -> list[object]:
        # Fused optimisers, and the merging of an adapter, leave the version as it is.
        versions = map(torch_internals.version_of, self.matrices)
        return [*versions, *(sample.tobytes() for sample in self.samples)]


class Kept(NamedTuple):
    kernels: Kernels
    snapshot: Snapshot
    engine: object  # which must not hold the model itself, or neither would ever be freed


_kept: WeakKeyDictionary[nn.Module, Kept] = WeakKeyDictionary()


def kept_engine(
    model: Model, make: Callable[[Model, SomeKernels], Engine], kernels: SomeKernels
) -> Engine | None:
    """Return a model's engine, which is made anew after any change, or None if none may serve."""
    kept = _kept.get(model)
    if kept is None or kept.kernels is not kernels or not kept.snapshot.matches(model):
        kept = None
        _kept.pop(model, None)
        if why_changed(model):
            return None
        snapshot = Snapshot(model, watches_values=getattr(model, "int8", False))
        kept = _kept[model] = Kept(kernels, snapshot, make(model, kernels))
    return cast(Engine, kept.engine)

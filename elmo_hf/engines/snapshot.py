"""An engine is kept from call to call, for as long as its model is as it was.

To check a model and describe it to the kernels takes longer than they do to read a sentence. A
snapshot tells in far less time whether anything has changed.
"""

from collections.abc import Callable, Iterator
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
Engine = TypeVar("Engine")

_form = attrgetter("shape", "dtype")


class Snapshot:
    """A snapshot notices any new attribute, module, hook or weight, and any weight that has moved.

    An engine reads weights where they lie, so their values matter only if it holds rounded copies.
    The module must have no hook. A snapshot does not keep it alive.
    """

    def __init__(self, module: nn.Module) -> None:
        modules = list(module.modules())
        self.parts, self.weights = modules[1:], list(module.parameters())
        self.tables = [table for x in modules for table in torch_internals.member_tables(x)]
        self.hooks = [table for x in modules for table in torch_internals.hook_tables(x)]
        rounded = (x for x in modules if getattr(x, "int8", False))
        self.matrices = [x for part in rounded for x in part.parameters() if x.ndim == 2]
        arrays = (x.numpy(force=True).ravel() for x in self.matrices)
        self.samples = [x[:: x.size // WATCHED | 1] for x in arrays]  # odd, to span the columns
        self.counts, self.members = list(map(len, self.tables)), list(self._members(module))
        self.layouts, self.values = self._layouts(), self._values()

    def matches(self, module: nn.Module) -> bool:
        """Compare in an order in which each test makes the next one safe."""
        return (
            not any(self.hooks)
            and list(map(len, self.tables)) == self.counts
            and all(map(is_, self._members(module), self.members))
            and self._layouts() == self.layouts
            and self._values() == self.values
        )

    def _members(self, module: nn.Module) -> Iterator[object]:
        classes = map(type, chain([module], self.parts, self.weights))
        return chain(classes, chain.from_iterable(map(dict.values, self.tables)))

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
    model: Model, make: Callable[[Model, Kernels], Engine], kernels: Kernels
) -> Engine | None:
    """Return a model's engine, which is made anew after any change, or None if none may serve."""
    kept = _kept.get(model)
    if kept is None or kept.kernels is not kernels or not kept.snapshot.matches(model):
        kept = None
        _kept.pop(model, None)
        if why_changed(model):
            return None
        kept = _kept[model] = Kept(kernels, Snapshot(model), make(model, kernels))
    return cast(Engine, kept.engine)

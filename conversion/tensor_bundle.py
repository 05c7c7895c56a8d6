"""Read a TensorFlow checkpoint without TensorFlow.

Its index is a LevelDB table of protobuf entries, each of which points to a tensor in a data file.
Every tensor's checksum is verified.
"""

import math
from collections import defaultdict
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from . import leveldb
from .bad_downloads import DamageError, describe_bad_download
from .checkpoint import Shape, Tensors

MAX_INDEX_BYTES = 2**22
_FLOAT_TYPES = {1: "<f4", 2: "<f8", 19: "<f2"}  # by TensorFlow's number for each

# These are the numbers of the fields in TensorFlow's protobuf messages.
_NUM_SHARDS, _ENDIANNESS = 1, 2  # BundleHeaderProto
_TYPE, _SHAPE, _SHARD, _OFFSET, _SIZE, _CHECKSUM, _SLICES = range(1, 8)  # BundleEntryProto
_DIMENSIONS, _DIMENSION_SIZE = 2, 1  # TensorShapeProto, and its Dim

# Protobuf has these ways to encode a value.
_VARINT, _WITH_LENGTH = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}

Message = dict[int, list[Any]]  # each field's values, by its number


class StoredTensor(NamedTuple):
    name: str
    shape: Shape
    type: int
    path: Path
    offset: int
    size: int  # in bytes
    checksum: int


def open_bundle(index: Path) -> Tensors:
    if index.stat().st_size > MAX_INDEX_BYTES:
        raise ValueError(f"{index} is too large for a TensorFlow index: is it the data?")
    try:
        entries = leveldb.read_entries(index.read_bytes())
        messages = {name.decode(): _parse_message(value) for name, value in entries}
        header = messages.pop("")
        shards = int(_field(header, _NUM_SHARDS))
        if _field(header, _ENDIANNESS):
            raise ValueError("it is big-endian")
        stored = [_locate(name, entry, index, shards) for name, entry in messages.items()]
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise _damage(index, f"damaged, or not a TensorFlow index ({error})") from error
    return Tensors(index, {x.name: (x.shape, partial(_read, x)) for x in stored})


def _locate(name: str, entry: Message, index: Path, shards: int) -> StoredTensor:
    if entry[_SLICES]:
        raise ValueError(f"{name} is partitioned, which is not implemented")
    dimensions = _parse_message(_field(entry, _SHAPE) or b"")[_DIMENSIONS]
    shard = int(_field(entry, _SHARD))
    return StoredTensor(
        name=name,
        shape=tuple(int(_field(_parse_message(x), _DIMENSION_SIZE)) for x in dimensions),
        type=int(_field(entry, _TYPE)),
        path=index.with_suffix(f".data-{shard:05}-of-{shards:05}"),
        offset=int(_field(entry, _OFFSET)),
        size=int(_field(entry, _SIZE)),
        checksum=int(_field(entry, _CHECKSUM)),
    )


def _read(stored: StoredTensor) -> torch.Tensor:
    name, path, dtype = stored.name, stored.path, _FLOAT_TYPES.get(stored.type)
    if dtype is None or stored.size != np.dtype(dtype).itemsize * math.prod(stored.shape):
        raise ValueError(f"{path}: {name} does not hold floating-point numbers of its shape")
    if not path.is_file():
        raise ValueError(f"{path} is missing: it holds the checkpoint's weights")
    if stored.offset + stored.size > path.stat().st_size:
        raise _damage(path, "cut short: download it again")
    content = np.fromfile(path, np.uint8, stored.size, offset=stored.offset)
    if leveldb.checksum(memoryview(content.data)) != stored.checksum:
        raise _damage(path, f"damaged: {name} fails its checksum")
    return torch.from_numpy(content.view(dtype).reshape(stored.shape))


def _damage(path: Path, symptom: str) -> DamageError:
    return DamageError(f"{path} is {describe_bad_download(path) or symptom}")


def _parse_message(content: bytes) -> Message:
    stream = BytesIO(content)
    fields: Message = defaultdict(list)
    while stream.tell() < len(content):
        number, wire_type = divmod(leveldb.read_varint(stream), 8)
        if wire_type == _VARINT:
            fields[number].append(leveldb.read_varint(stream))
        elif wire_type == _WITH_LENGTH:
            fields[number].append(leveldb.read_bytes(stream, leveldb.read_varint(stream)))
        else:
            value = leveldb.read_bytes(stream, _FIXED_BYTES[wire_type])
            fields[number].append(int.from_bytes(value, "little"))
    return fields


def _field(message: Message, number: int) -> Any:
    """Return a field's value. Protobuf leaves out a zero, and lets the last of several win."""
    return message[number][-1] if message[number] else 0

"""TensorFlow's tensor bundle: a LevelDB table of protobuf entries that point into data shards.

Every block and every tensor carries a checksum, and all are checked.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
import torch

from .checkpoint import Shape, Tensors

MAX_INDEX_BYTES = 2**22
MAX_NAME_BYTES = 1024
_FOOTER_BYTES, _MAGIC = 48, bytes.fromhex("57fb808b247547db")
_FLOAT_TYPES = {1: "<f4", 2: "<f8", 19: "<f2"}
# The fields of BundleEntryProto
_TYPE, _SHAPE, _SHARD, _OFFSET, _SIZE, _CHECKSUM, _SLICES = range(1, 8)

Message = dict[int, list[Any]]  # each field's values, by its number


def open_bundle(index: Path) -> Tensors:
    if index.stat().st_size > MAX_INDEX_BYTES:
        raise ValueError(f"{index} is too large for a TensorFlow index: is it the data?")
    try:
        table = {name.decode(): _message(value) for name, value in _table(index.read_bytes())}
        header = table.pop("")
        shards = int(_scalar(header, 1))
        if _scalar(header, 2):
            raise ValueError("it is big-endian")
        entries = {}
        for name, entry in table.items():
            dimensions = _message(_scalar(entry, _SHAPE) or b"")[2]
            shape = tuple(int(_scalar(_message(dimension), 1)) for dimension in dimensions)
            fields = [int(_scalar(entry, n)) for n in (_TYPE, _SHARD, _OFFSET, _SIZE, _CHECKSUM)]
            data = index.with_suffix(f".data-{fields.pop(1):05}-of-{shards:05}")
            if entry[_SLICES]:
                raise ValueError(f"{name} is partitioned, which is not implemented")
            entries[name] = shape, partial(_read, data, name, shape, *fields)
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise ValueError(f"{index} is damaged, or not a TensorFlow index ({error})") from error
    return Tensors(index, entries)


def _read(
    path: Path, name: str, shape: Shape, type_: int, offset: int, size: int, checksum: int
) -> torch.Tensor:
    dtype = np.dtype(_FLOAT_TYPES.get(type_, "V0"))
    if type_ not in _FLOAT_TYPES or size != dtype.itemsize * math.prod(shape):
        raise ValueError(f"{path}: {name} does not hold floating-point numbers of its shape")
    if not path.is_file():
        raise ValueError(f"{path} is missing: it holds the checkpoint's weights")
    if offset + size > path.stat().st_size:
        raise ValueError(f"{path} is cut short: download it again")
    content = np.fromfile(path, np.uint8, size, offset=offset)
    if _checksum(memoryview(content.data)) != checksum:
        raise ValueError(f"{path} is damaged: {name} fails its checksum")
    return torch.from_numpy(content.view(dtype).reshape(shape))


def _checksum(content: memoryview | bytes) -> int:
    crc = 0
    for start in range(0, len(content), 2**20):
        crc = google_crc32c.extend(crc, bytes(content[start : start + 2**20]))
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF  # LevelDB's mask


def _table(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    if len(content) < _FOOTER_BYTES or not content.endswith(_MAGIC):
        raise ValueError("its footer is missing")
    footer = BytesIO(content[-_FOOTER_BYTES:])
    *_, offset, size = (_varint(footer) for _ in range(4))  # of the meta block, then the index
    end = 0
    for _, value in _block(content, offset, size):
        handle = BytesIO(value)
        offset, size = _varint(handle), _varint(handle)
        if offset < end:
            raise ValueError("its blocks overlap")
        end = offset + size
        yield from _block(content, offset, size)


def _block(content: bytes, offset: int, size: int) -> Iterator[tuple[bytes, bytes]]:
    block, trailer = content[offset : offset + size], content[offset + size : offset + size + 5]
    if len(trailer) < 5 or _checksum(block + trailer[:1]) != int.from_bytes(trailer[1:], "little"):
        raise ValueError("a block fails its checksum")
    if trailer[0]:
        raise ValueError("it is compressed")
    restarts = int.from_bytes(block[-4:], "little")
    entries, key = block[: -4 * (restarts + 1)], b""
    stream = BytesIO(entries)
    while stream.tell() < len(entries):
        shared, fresh, length = (_varint(stream) for _ in range(3))
        if len(key := key[:shared] + _bytes(stream, fresh)) > MAX_NAME_BYTES:
            raise ValueError("a name is too long")
        yield key, _bytes(stream, length)


def _message(content: bytes) -> Message:
    stream, fields = BytesIO(content), defaultdict[int, list[Any]](list)
    while stream.tell() < len(content):
        number, wire_type = divmod(_varint(stream), 8)
        if wire_type == 0:
            fields[number].append(_varint(stream))
        elif wire_type == 2:
            fields[number].append(_bytes(stream, _varint(stream)))
        else:
            fields[number].append(int.from_bytes(_bytes(stream, {1: 8, 5: 4}[wire_type]), "little"))
    return fields


def _scalar(message: Message, number: int) -> Any:
    return message[number][-1] if message[number] else 0


def _varint(stream: BytesIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = _bytes(stream, 1)[0]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ValueError("a number is too long")


def _bytes(stream: BytesIO, count: int) -> bytes:
    if len(content := stream.read(count)) < count:
        raise ValueError("an entry is cut short")
    return content

"""Read an uncompressed LevelDB table, and verify the checksum of every block."""

from collections.abc import Iterator
from io import BytesIO

import google_crc32c

MAX_KEY_BYTES = 1024
_FOOTER_BYTES = 48
_TRAILER_BYTES = 5  # after each block: a byte for its compression, and four for its checksum
_MAGIC = bytes.fromhex("57fb808b247547db")


def read_entries(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield each key of a table with its value."""
    if len(content) < _FOOTER_BYTES or not content.endswith(_MAGIC):
        raise ValueError("its footer is missing")
    footer = BytesIO(content[-_FOOTER_BYTES:])
    _read_handle(footer)  # the meta block holds nothing that we need
    index_offset, index_size = _read_handle(footer)
    end = 0
    for _, handle in _read_block(content, index_offset, index_size):
        offset, size = _read_handle(BytesIO(handle))
        if offset < end:
            raise ValueError("its blocks overlap")
        end = offset + size
        yield from _read_block(content, offset, size)


def checksum(content: memoryview | bytes) -> int:
    """Compute a CRC-32C, and mask it as LevelDB does."""
    crc = 0
    for start in range(0, len(content), 2**20):
        crc = google_crc32c.extend(crc, bytes(content[start : start + 2**20]))
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def read_varint(stream: BytesIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        [byte] = read_bytes(stream, 1)
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ValueError("a number is too long")


def read_bytes(stream: BytesIO, count: int) -> bytes:
    content = stream.read(count)
    if len(content) < count:
        raise ValueError("an entry is cut short")
    return content


def _read_handle(stream: BytesIO) -> tuple[int, int]:
    """Read the offset and the size of a block."""
    return read_varint(stream), read_varint(stream)


def _read_block(content: bytes, offset: int, size: int) -> Iterator[tuple[bytes, bytes]]:
    end = offset + size
    block, trailer = content[offset:end], content[end : end + _TRAILER_BYTES]
    compression, expected = trailer[:1], int.from_bytes(trailer[1:], "little")
    if len(trailer) < _TRAILER_BYTES or checksum(block + compression) != expected:
        raise ValueError("a block fails its checksum")
    if compression != b"\0":
        raise ValueError("it is compressed")

    restarts = int.from_bytes(block[-4:], "little")  # offsets for searching, which end the block
    entries = block[: -4 * (restarts + 1)]
    stream, key = BytesIO(entries), b""
    while stream.tell() < len(entries):
        # Each key is stored as the length that it shares with the key before, and the rest.
        shared_size, rest_size, value_size = (read_varint(stream) for _ in range(3))
        key = key[:shared_size] + read_bytes(stream, rest_size)
        if len(key) > MAX_KEY_BYTES:
            raise ValueError("a name is too long")
        yield key, read_bytes(stream, value_size)

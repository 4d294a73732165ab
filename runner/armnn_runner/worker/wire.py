"""Checksummed frames of JSON and raw tensors, for the worker's pipes and for the journal."""

from __future__ import annotations

import json
import struct
import zlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from armnn_golden.case import Array as Array
else:
    Array = np.ndarray

MAGIC = b"AGF1"
_SIZES = struct.Struct("<4sIQI")  # magic, header size, blob size, CRC-32 of header and blob
_CRC = struct.Struct("<I")  # CRC-32 of the above, so that a damaged size is never believed
PREFIX_SIZE = _SIZES.size + _CRC.size

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=vars).encode
# Parsed again from its text, since LiteRT takes NumPy's int64 but not the equal type "q".
_DTYPES = {dtype.str: np.dtype(dtype.str) for dtype in map(np.dtype, "?bBhHiIqQefd")}
_CODES = {dtype: code for code, dtype in _DTYPES.items()}


class TornFrame(Exception):
    """The stream ended inside a frame, or before it."""


class DamagedFrame(Exception):
    """A frame's checksum is wrong."""


class Blob:
    """Collects bytes and tensors, and gives for each the JSON that finds it again."""

    def __init__(self) -> None:
        self.parts: list[bytes] = []
        self.size = 0

    def add(self, data: bytes) -> list[int]:
        self.parts.append(data)
        self.size += len(data)
        return [self.size - len(data), self.size]

    def add_array(self, array: Array) -> list[Any]:
        return [_CODES[array.dtype], array.shape, self.add(array.tobytes())[0]]


def array_at(blob: bytes, place: Sequence[Any]) -> Array:
    code, shape, offset = place
    if offset < 0:
        raise ValueError("a tensor lies outside the data")
    return np.ndarray(shape, _DTYPES[code], blob, offset)


def frame(header: object, parts: Sequence[bytes] = ()) -> list[bytes]:
    """A frame as pieces to write in order. Large ones are not joined, to spare a copy."""
    pieces = [_encode(header).encode(), *parts]
    head, size = len(pieces[0]), sum(map(len, parts))
    if size < 1 << 22:
        pieces = [b"".join(pieces)]
    crc = 0
    for piece in pieces:
        crc = zlib.crc32(piece, crc)
    sizes = _SIZES.pack(MAGIC, head, size, crc)
    return [sizes + _CRC.pack(zlib.crc32(sizes)) + pieces[0], *pieces[1:]]


def read_frame(read: Callable[[int], bytes]) -> tuple[Any, bytes]:
    """`read` returns fewer bytes than it is asked for only at the end of the stream."""
    prefix = read(PREFIX_SIZE)
    if len(prefix) < PREFIX_SIZE:
        raise TornFrame
    magic, head, size, crc = _SIZES.unpack_from(prefix)
    if magic != MAGIC or prefix[_SIZES.size :] != _CRC.pack(zlib.crc32(prefix[: _SIZES.size])):
        raise DamagedFrame
    header, blob = read(head), read(size)
    if len(header) < head or len(blob) < size:
        raise TornFrame
    if zlib.crc32(blob, zlib.crc32(header)) != crc:
        raise DamagedFrame
    return json.loads(header.decode()), blob

"""Reads and writes flatbuffers by field number, since a board has no schema."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

from armnn_runner.worker.wire import Array

WORD = struct.Struct("<I")
_ALIGNMENT = 16


def follow(data: bytes, place: int) -> int:
    """Where the offset at this place points."""
    return place + int(WORD.unpack_from(data, place)[0])


class Table:
    def __init__(self, data: bytes, start: int) -> None:
        self.data, self.start = data, start
        index = start - struct.unpack_from("<i", data, start)[0]
        (length,) = struct.unpack_from("<H", data, index)
        self.size, *self.offsets = struct.unpack_from(f"<{length // 2 - 1}H", data, index + 2)

    def place(self, field: int) -> int:
        """In the file; 0 if the field is absent."""
        offset = self.offsets[field] if field < len(self.offsets) else 0
        return int(offset and self.start + offset)

    def number(self, field: int, code: str = "i") -> int:
        place = self.place(field)
        return int(place and struct.unpack_from(f"<{code}", self.data, place)[0])

    def table(self, field: int) -> Table | None:
        return Table(self.data, follow(self.data, self.place(field))) if self.place(field) else None

    def vector(self, field: int, dtype: str = "<i4") -> Array:
        if not self.place(field):
            return np.empty(0, dtype)
        start = follow(self.data, self.place(field))
        return np.frombuffer(self.data, dtype, WORD.unpack_from(self.data, start)[0], start + WORD.size)

    def tables(self, field: int) -> list[Table]:
        if not self.place(field):
            return []
        first = follow(self.data, self.place(field)) + WORD.size
        places = range(first, first + self.vector(field).nbytes, WORD.size)
        return [Table(self.data, follow(self.data, place)) for place in places]

    def without(self, field: int) -> Table:
        table = Table(self.data, self.start)
        table.offsets[field : field + 1] = [0]
        return table


def write(root: dict[int, Any], identifier: bytes) -> bytes:
    """A table is a dict by field number, or a `Table` that holds only numbers. A field is an int, a table,
    a list of tables, an array, or None."""
    out = bytearray(bytes(WORD.size) + identifier)
    _link(out, 0, root)
    return bytes(out)


def _link(out: bytearray, place: int, value: Any) -> None:
    """Appends the value, and has the offset at `place` point to it."""
    if isinstance(value, Table):
        start = _append_table(out, value.offsets, value.data[value.start : value.start + value.size])
    elif isinstance(value, dict):
        fields = {field: each for field, each in value.items() if each is not None}
        offsets = [WORD.size * (n + 1) if n in fields else 0 for n in range(max(fields, default=0) + 1)]
        start = _append_table(out, offsets, bytes(WORD.size * (len(offsets) + 1)))
        for field, each in fields.items():
            if isinstance(each, int):
                WORD.pack_into(out, start + offsets[field], each)
            else:
                _link(out, start + offsets[field], each)
    elif isinstance(value, list):
        start = append_vector(out, np.zeros(len(value), "<u4"))
        for number, each in enumerate(value, 1):
            _link(out, start + WORD.size * number, each)
    else:
        start = append_vector(out, value)
    WORD.pack_into(out, place, start - place)


def _append_table(out: bytearray, offsets: list[int], content: bytes) -> int:
    """A table starts with the distance back to the index of its fields."""
    index = struct.pack(f"<{len(offsets) + 2}H", 2 * len(offsets) + 4, len(content), *offsets)
    out += bytes(-(len(out) + len(index)) % _ALIGNMENT) + index
    out += WORD.pack(len(index)) + content[WORD.size :]
    return len(out) - len(content)


def append_vector(out: bytearray, values: Array) -> int:
    """Aligned for vector instructions, and ended with the zero that a string needs."""
    out += bytes(-(len(out) + WORD.size) % _ALIGNMENT)
    start = len(out)
    out += WORD.pack(values.size) + values.tobytes() + b"\0"
    return start

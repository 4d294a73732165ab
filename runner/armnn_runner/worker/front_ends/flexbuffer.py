"""Reads a custom operator's options. They are a FlexBuffer, for which a board has no library."""

from __future__ import annotations

import struct
from typing import Any

_FLOAT, _STRING, _VECTORS = 3, 5, range(10, 14)


def read_options(data: bytes) -> dict[str, Any]:
    """A map of numbers, strings and lists of sizes. Its end leads to the values, and those to the names."""

    def unsigned(place: int, width: int) -> int:
        return int.from_bytes(data[place : place + width], "little")

    def follow(place: int, width: int) -> int:
        return place - unsigned(place, width)

    def value(place: int, width: int, packed_type: int) -> Any:
        kind, each = packed_type >> 2, 1 << (packed_type & 3)
        if kind == _FLOAT:
            return struct.unpack_from("<d" if width == 8 else "<f", data, place)[0]
        if kind != _STRING and kind not in _VECTORS:
            return unsigned(place, width)
        start = follow(place, width)
        length = unsigned(start - each, each)
        if kind == _STRING:
            return data[start : start + length].decode()
        return [unsigned(start + number * each, each) for number in range(length)]

    values, width = follow(len(data) - 2 - data[-1], data[-1]), 1 << (data[-2] & 3)
    keys, key_width = follow(values - 3 * width, width), unsigned(values - 2 * width, width)
    count, options = unsigned(values - width, width), {}
    for number in range(count):
        name = data[follow(keys + number * key_width, key_width) :].partition(b"\0")[0].decode()
        options[name] = value(values + number * width, width, data[values + count * width + number])
    return options

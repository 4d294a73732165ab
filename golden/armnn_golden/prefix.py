"""The start of a model as a model: the same file with a shorter list of operators. It needs no schema."""

import struct
from dataclasses import replace

from armnn_golden.twin import Twin

# The numbers of two fields in TFLite's schema: Model.subgraphs and SubGraph.operators.
_SUBGRAPHS, _OPERATORS = 2, 3
_OFFSET = struct.Struct("<I")


def prefix(model: bytes, twin: Twin, count: int) -> bytes:
    """The first `count` operators. Their outputs are the tensors that none of them reads."""
    computed = [each for each in twin.tensors if each.operator < count]
    read = {source for each in computed for source in each.sources}
    ends = [each.tensor for each in computed if each.tensor not in read]
    content = bytearray(replace(twin, outputs=()).exposing(model, ends))

    subgraphs = _follow(model, _field(model, _follow(model, 0), _SUBGRAPHS))
    main = _follow(model, subgraphs + _OFFSET.size)
    # A list starts with its length.
    _OFFSET.pack_into(content, _follow(model, _field(model, main, _OPERATORS)), count)
    return bytes(content)


def _follow(model: bytes, place: int) -> int:
    return place + int(_OFFSET.unpack_from(model, place)[0])


def _field(model: bytes, table: int, number: int) -> int:
    """A table points back to the list of its fields' places, which starts with two sizes."""
    (distance,) = struct.unpack_from("<i", model, table)
    (offset,) = struct.unpack_from("<H", model, table - distance + 2 * (2 + number))
    return table + int(offset)

"""Lists the datasets of an HDF5 file that is laid out exactly as this tool writes one.

Asking the library for each dataset takes about as long as running the cases. This reads the few structures
that h5py's defaults produce, none of which can point outside the file, and gives up on any other.
"""

import mmap
import struct
from collections.abc import Iterator

from armnn_golden.storage.sealed import BLOCK

Place = tuple[int, int]
"""The offset and size of a dataset's bytes."""

_SUPERBLOCK = b"\x89HDF\r\n\x1a\n\0\0\0\0\0\x08\x08"  # version 0, with addresses and sizes of 8 bytes
_ROOT = struct.Struct("<64xQ")
_OBJECT = struct.Struct("<B7xI4x")  # version, size of the messages
_MESSAGE = struct.Struct("<HH4x")  # type, size
_LAYOUT = struct.Struct("<2sQQ")  # version and class, address, size
_PAIR = struct.Struct("<QQ")
_NODE = struct.Struct("<4s2xH")  # signature, number of entries
_SYMBOL = struct.Struct("<QQ24x")  # offset of the name in the heap, address of the object
_HEAP = struct.Struct("<24xQ")
_EXTERNAL_FILES, _DATA_LAYOUT, _SYMBOL_TABLE = 7, 8, 17
_CONTIGUOUS = b"\x03\x01"


class _Unfamiliar(Exception):
    pass


class _Walk:
    def __init__(self, data: mmap.mmap) -> None:
        self.data, self.size = data, len(data)
        self.places: dict[str, Place] = {}
        self._nodes: set[int] = set()

    def visit(self, path: str, address: int) -> None:
        data, at = self.data, BLOCK + address + _OBJECT.size
        version, size = _OBJECT.unpack_from(data, BLOCK + address)
        end = at + size
        while version == 1 and at < end:
            kind, length = _MESSAGE.unpack_from(data, at)
            at += _MESSAGE.size
            if kind == _DATA_LAYOUT:
                form, start, stored = _LAYOUT.unpack_from(data, at)
                if form != _CONTIGUOUS or BLOCK + start + stored > self.size:
                    break
                self.places[path[1:]] = BLOCK + start, stored
                return
            if kind == _SYMBOL_TABLE:
                tree, heap = _PAIR.unpack_from(data, at)
                names = BLOCK + _HEAP.unpack_from(data, BLOCK + heap)[0]
                for name, member in self._symbols(tree):
                    self.visit(
                        f"{path}/{data[names + name : data.find(bytes(1), names + name)].decode()}", member
                    )
                return
            if kind == _EXTERNAL_FILES:
                break
            at += length
        raise _Unfamiliar

    def _symbols(self, address: int) -> Iterator[tuple[int, int]]:
        """A group's members, from a B-tree whose leaves are tables of symbols."""
        signature, count = _NODE.unpack_from(self.data, BLOCK + address)
        if address in self._nodes or signature not in (b"TREE", b"SNOD"):
            raise _Unfamiliar
        self._nodes.add(address)
        start = BLOCK + address + _NODE.size
        if signature == b"SNOD":
            yield from _SYMBOL.iter_unpack(self.data[start : start + count * _SYMBOL.size])
        else:
            # After the addresses of its two siblings come pairs of a key and a child.
            for _, child in _PAIR.iter_unpack(
                self.data[start + _PAIR.size : start + (count + 1) * _PAIR.size]
            ):
                yield from self._symbols(child)


def locate_quickly(data: mmap.mmap) -> dict[str, Place] | None:
    """By path in the file; None if the library has to be asked."""
    if data[BLOCK : BLOCK + len(_SUPERBLOCK)] != _SUPERBLOCK:
        return None
    walk = _Walk(data)
    try:
        walk.visit("", _ROOT.unpack_from(data, BLOCK)[0])
    except (_Unfamiliar, struct.error, OverflowError, ValueError, RecursionError):
        return None
    return walk.places

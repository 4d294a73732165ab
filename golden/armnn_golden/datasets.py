"""Finds where the datasets of a sealed file lie. Only plain bytes inside the file itself are ever read.

A sound HDF5 file can point at other files, or declare terabytes, and the library would follow it.
"""

import json
import mmap
import struct
from collections.abc import Set
from pathlib import Path
from typing import Any, BinaryIO

import h5py

from armnn_golden.errors import GoldenError
from armnn_golden.sealed import BLOCK

Place = tuple[int, int]
"""The offset and size of a dataset's bytes."""

_HEADER = struct.Struct("<B7xI4x")  # version, size of the messages
_MESSAGE = struct.Struct("<HH4x")  # type, size
_LAYOUT = struct.Struct("<BBQQ")  # version, class, address, size
_SYMBOL_TABLE, _EXTERNAL_FILES, _DATA_LAYOUT = 17, 7, 8


def locate_datasets(path: Path) -> dict[str, Place]:
    """By path in the file, without the groups. Call it once the file's seal has been checked."""
    addresses: dict[bytes, int] = {}

    def note(name: bytes, link: Any) -> bytes | None:
        addresses[name] = link.u
        return None if link.type == h5py.h5l.TYPE_HARD else name

    with (
        path.open("rb") as raw,
        mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as data,
        h5py.File(path, "r", locking=False) as file,
    ):
        if link := file.id.links.visit(note, info=True):
            raise GoldenError(f"{link.decode()!r} is an external or soft link, which is not allowed")
        places = (
            (name, _from_header(data, BLOCK + address) or _from_library(file.id, name, len(data)))
            for name, address in addresses.items()
        )
        return {name.decode(): place for name, place in places if isinstance(place, tuple)}


def _from_header(data: mmap.mmap, start: int) -> Place | str | None:
    """Reads the one form of object header that this tool writes; None for any other.

    Opening each dataset through the library would take as long as running the cases.
    """
    version, size = _HEADER.unpack_from(data, start)
    at, end = start + _HEADER.size, start + _HEADER.size + size
    while version == 1 and at < end:
        kind, length = _MESSAGE.unpack_from(data, at)
        at += _MESSAGE.size
        if kind == _SYMBOL_TABLE:
            return "group"
        if kind == _EXTERNAL_FILES:
            break
        if kind == _DATA_LAYOUT:
            *form, address, stored = _LAYOUT.unpack_from(data, at)
            contiguous = form == [3, 1] and BLOCK + address + stored <= len(data)
            return (BLOCK + address, stored) if contiguous else None
        at += length
    return None


def _from_library(file: Any, name: bytes, file_size: int) -> Place | str:
    dataset = h5py.h5o.open(file, name)
    if isinstance(dataset, h5py.h5g.GroupID):
        return "group"
    creation = dataset.get_create_plist()
    declared = dataset.get_space().get_simple_extent_npoints() * dataset.get_type().get_size()
    if creation.get_external_count():
        problem = "has external storage, which is not allowed"
    elif creation.get_layout() == h5py.h5d.VIRTUAL:
        problem = "is a virtual dataset, which is not allowed"
    elif declared > file_size:
        problem = f"declares {declared} bytes; the limit is the size of the file, {file_size}"
    elif not declared:
        return 0, 0
    elif not dataset.get_storage_size() or dataset.get_offset() is None:
        problem = "is not stored as plain, contiguous bytes"
    else:
        return dataset.get_offset(), declared
    raise GoldenError(f"dataset {name.decode()!r} {problem}")


def check_names(found: Set[str], wanted: Set[str]) -> None:
    if found != wanted:
        name = min(found ^ wanted)
        raise GoldenError(f"dataset {name!r} is {'absent' if name in wanted else 'not part of the format'}")


def read(file: BinaryIO, place: Place) -> bytes:
    file.seek(place[0])
    return file.read(place[1])


def read_json(file: BinaryIO, place: Place) -> Any:
    return json.loads(read(file, place))

"""Finds where the datasets of a sealed file lie. Only plain bytes inside the file itself are ever read.

A sound HDF5 file can point at other files, or declare terabytes, and the library would follow it.
"""

import json
import mmap
from collections.abc import Set
from pathlib import Path
from typing import Any, BinaryIO

import h5py

from armnn_golden.errors import GoldenError
from armnn_golden.storage.shortcut import Place, locate_quickly


def locate_datasets(path: Path) -> dict[str, Place]:
    """By path in the file, without the groups. Call it once the file's seal has been checked."""
    with path.open("rb") as raw, mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return locate_quickly(data) or locate_with_library(path)


def locate_with_library(path: Path) -> dict[str, Place]:
    names: list[bytes] = []

    def note(name: bytes, link: Any) -> bytes | None:
        names.append(name)
        return None if link.type == h5py.h5l.TYPE_HARD else name

    with h5py.File(path, "r", locking=False) as file:
        # Before anything is opened, since HDF5 follows an external link silently.
        if link := file.id.links.visit(note, info=True):
            raise GoldenError(f"{link.decode()!r} is an external or soft link, which is not allowed")
        objects, size = ((name.decode(), h5py.h5o.open(file.id, name)) for name in names), path.stat().st_size
        return {
            name: _place(each, name, size) for name, each in objects if not isinstance(each, h5py.h5g.GroupID)
        }


def _place(dataset: Any, name: str, file_size: int) -> Place:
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
    raise GoldenError(f"dataset {name!r} {problem}")


def check_names(found: Set[str], wanted: Set[str]) -> None:
    if found != wanted:
        name = min(found ^ wanted)
        raise GoldenError(f"dataset {name!r} is {'absent' if name in wanted else 'not part of the format'}")


def read(file: BinaryIO, place: Place) -> bytes:
    file.seek(place[0])
    return file.read(place[1])


def read_json(file: BinaryIO, place: Place) -> Any:
    return json.loads(read(file, place))

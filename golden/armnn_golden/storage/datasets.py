"""Finds where the datasets of a sealed file lie. Only plain bytes inside the file itself are ever read.

A sound HDF5 file can point at other files, or declare terabytes, and the library would follow it.
"""

import json
import os
import posixpath
from collections.abc import Mapping, Set
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO

import h5py

from armnn_golden.errors import GoldenError
from armnn_golden.storage.sealed import BLOCK

Extent = tuple[int, int]
"""The offset of a dataset's bytes from the start of the file, and their size."""

_EMPTY: Extent = (0, 0)
_ACCESS = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
_ACCESS.set_file_locking(False, ignore_when_disabled=False)


def place_of(dataset: h5py.Dataset) -> Extent:
    """Of a dataset that has just been written."""
    size = dataset.id.get_storage_size()
    return (dataset.id.get_offset(), size) if size else _EMPTY


def check_places(places: Mapping[str, Any], file_size: int, group: str) -> None:
    """For those that were read from a file."""
    for name, (offset, size) in places.items():
        are_integers = type(offset) is int and type(size) is int
        if not are_integers or not ((offset, size) == _EMPTY or BLOCK <= offset < offset + size <= file_size):
            raise GoldenError(f"the recorded place of dataset '{group}/{name}' is not inside the file")


def _opened(path: Path) -> Any:
    """A context manager. For a small file, h5py.File would take longer than all the rest."""
    return closing(h5py.h5f.open(os.fsencode(path), h5py.h5f.ACC_RDONLY, _ACCESS))


def locate_dataset(path: Path, name: str) -> Extent:
    """One dataset of the root group. Call it once the file's seal has been checked."""
    with _opened(path) as file:
        if not file.links.exists(name.encode()):
            raise GoldenError(f"dataset {name!r} is absent")
        _check_link(name, file.links.get_info(name.encode()).type)
        return _checked_place(h5py.h5o.open(file, name.encode()), name, path.stat().st_size)


def locate_datasets(path: Path) -> dict[str, Extent]:
    """Every dataset, by path in the file. Call it once the file's seal has been checked."""
    file_size = path.stat().st_size
    link_types: dict[str, int] = {}

    def note(name: bytes, link: Any) -> None:
        link_types[name.decode()] = link.type

    with _opened(path) as file:
        file.links.visit(note, info=True)
        for name, link_type in link_types.items():
            _check_link(name, link_type)
        places = {}
        for name in link_types:
            member = h5py.h5o.open(file, name.encode())
            if not isinstance(member, h5py.h5g.GroupID):
                places[name] = _checked_place(member, name, file_size)
        return places


def _check_link(name: str, link_type: int) -> None:
    """Comes before anything is opened, since HDF5 follows an external link silently."""
    if link_type != h5py.h5l.TYPE_HARD:
        raise GoldenError(f"{name!r} is an external or soft link, which is not allowed")


def _checked_place(dataset: Any, name: str, file_size: int) -> Extent:
    creation = dataset.get_create_plist()
    declared = dataset.get_space().get_simple_extent_npoints() * dataset.get_type().get_size()
    if creation.get_external_count():
        problem = "has external storage, which is not allowed"
    elif creation.get_layout() == h5py.h5d.VIRTUAL:
        problem = "is a virtual dataset, which is not allowed"
    elif declared > file_size:
        problem = f"declares {declared} bytes; the limit is the size of the file, {file_size}"
    elif not declared:
        return _EMPTY
    elif not dataset.get_storage_size() or dataset.get_offset() is None:
        problem = "is not stored as plain, contiguous bytes"
    else:
        return dataset.get_offset(), declared
    raise GoldenError(f"dataset {name!r} {problem}")


def check_names(found: Set[str], wanted: Set[str], group: str = "") -> None:
    if found != wanted:
        name = min(found ^ wanted)
        problem = "absent" if name in wanted else "not part of the format"
        raise GoldenError(f"dataset {posixpath.join(group, name)!r} is {problem}")


def read(file: BinaryIO, place: Extent) -> bytes:
    file.seek(place[0])
    return file.read(place[1])


def read_json(file: BinaryIO, place: Extent) -> Any:
    return json.loads(read(file, place))

"""HDF5 files whose user block holds their kind, format and checksum, and a reader that trusts nothing else.

A damaged HDF5 file can return wrong data or crash the library, and a sound one can point at other files.
So the checksum is tested before HDF5 sees the file, and only plain bytes that lie inside it are read.
"""

import hashlib
import io
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np

from armnn_golden.errors import GoldenError

FORMAT = 1
BLOCK = 512
_SEAL = re.compile(rb"armnn-golden ([a-z]+) ([1-9][0-9]*) sha256:([0-9a-f]{64})\n\0*")


def check_format(found: object) -> None:
    if type(found) is int and found > FORMAT:
        raise GoldenError(f"has format {found}, newer than this tool's {FORMAT}; upgrade armnn-golden")
    if found != FORMAT:
        raise GoldenError(f"damaged: its format is {found!r}")


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Turns whatever malformed content raises into an error that names the file."""
    try:
        yield
    except GoldenError as error:
        if str(error).startswith(str(path)):
            raise
        raise GoldenError(f"{path}: {error}") from None
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RuntimeError,
        OSError,
    ) as error:
        cause = error.strerror if isinstance(error, OSError) and error.filename else f"malformed: {error!r}"
        raise GoldenError(f"{path}: {cause}") from None


def seal(kind: str, fill: Callable[[Any], None]) -> memoryview:
    """The bytes of a sealed file, which `fill` is given as an h5py.File.

    It is built in memory because HDF5 does not survive a full disk.
    """
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", userblock_size=BLOCK) as file:
        fill(file)
    data = buffer.getbuffer()
    line = f"armnn-golden {kind} {FORMAT} sha256:{hashlib.sha256(data[BLOCK:]).hexdigest()}\n"
    data[:BLOCK] = line.encode().ljust(BLOCK, b"\0")
    return data


def put(group: Any, name: str, data: Any) -> Any:
    array = np.frombuffer(data, np.uint8) if isinstance(data, bytes | bytearray) else data
    return group.create_dataset(name, data=array, track_times=False)


def put_json(group: Any, name: str, value: object) -> None:
    put(group, name, json.dumps(value, separators=(",", ":"), allow_nan=False).encode())


def check_seal(path: Path, kind: str, sha256: str | None = None) -> None:
    """`sha256`, if given, is that of the whole file."""
    with parsing(path), path.open("rb") as file:
        block = file.read(BLOCK)
        found = _SEAL.fullmatch(block)
        if not found:
            cause = "is empty" if not block else "is damaged, or of another kind"
            raise GoldenError(f"not an armnn-golden {kind} file: it {cause}")
        if found[1].decode() != kind:
            raise GoldenError(f"is a {found[1].decode()} file, not a {kind} file")
        check_format(int(found[2]))
        body, whole = hashlib.sha256(), hashlib.sha256(block)
        while chunk := file.read(1 << 20):
            body.update(chunk)
            if sha256:
                whole.update(chunk)
        if body.hexdigest() != found[3].decode():
            raise GoldenError("damaged or truncated: its checksum does not match; copy it again")
        if sha256 and whole.hexdigest() != sha256:
            raise GoldenError("was replaced: its SHA-256 is not its name; restore it from a copy")


class Datasets:
    """The raw bytes of the datasets in a file whose seal has been checked."""

    def __init__(self, raw: BinaryIO, file: Any) -> None:
        self._raw, self._file = raw, file
        self._size = os.fstat(raw.fileno()).st_size

    def check_links(self) -> set[bytes]:
        """Every path in the file. Call it before reading: HDF5 follows an external link silently."""
        names: set[bytes] = set()

        def note(name: bytes, info: Any) -> bytes | None:
            names.add(name)
            return None if info.type == h5py.h5l.TYPE_HARD else name

        if link := self._file.links.visit(note, info=True):
            raise GoldenError(f"{link.decode()!r} is an external or soft link, which is not allowed")
        return names

    def locate(self, name: str, size: int | None = None) -> tuple[int, int]:
        """The offset and size of a dataset's bytes."""
        dataset = h5py.h5d.open(self._file, name.encode())
        offset, stored = dataset.get_offset(), dataset.get_storage_size()
        if stored and offset is not None and offset + stored <= self._size and size in (None, stored):
            return offset, stored
        creation = dataset.get_create_plist()
        declared = dataset.get_space().get_simple_extent_npoints() * dataset.get_type().get_size()
        if creation.get_external_count():
            problem = "has external storage, which is not allowed"
        elif creation.get_layout() == h5py.h5d.VIRTUAL:
            problem = "is a virtual dataset, which is not allowed"
        elif declared > self._size:
            problem = f"declares {declared} bytes; the limit is the size of the file, {self._size}"
        elif not declared and not size:
            return 0, 0
        else:
            problem = "is not stored as the plain, contiguous bytes that the file promises"
        raise GoldenError(f"dataset {name!r} {problem}")

    def read_at(self, offset: int, size: int) -> bytes:
        self._raw.seek(offset)
        return self._raw.read(size)

    def read(self, name: str, size: int | None = None) -> bytes:
        return self.read_at(*self.locate(name, size))

    def read_json(self, name: str) -> Any:
        return json.loads(self.read(name))


@contextmanager
def open_datasets(path: Path) -> Iterator[Datasets]:
    with parsing(path), path.open("rb") as raw, h5py.File(path, "r", locking=False) as file:
        yield Datasets(raw, file.id)


def check_names(found: set[bytes], wanted: set[bytes]) -> None:
    if found != wanted:
        name = min(found ^ wanted)
        raise GoldenError(f"{name.decode()!r} is {'absent' if name in wanted else 'not part of the format'}")

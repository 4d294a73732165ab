"""HDF5 files whose user block holds their kind, format and checksum.

A damaged HDF5 file can return wrong data or crash the library, so the checksum is tested first.
"""

import hashlib
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np

from armnn_golden.errors import GoldenError

FORMAT = 3
"""Of the golden files, run files and journals that are written. Every earlier format is still read."""
BLOCK = 512
_SEAL = re.compile(rb"armnn-golden ([a-z]+) ([1-9][0-9]*) sha256:([0-9a-f]{64})\n\0*")


_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError, OSError)


def check_format(found: object, newest: int = FORMAT) -> None:
    if type(found) is int and found > newest:
        raise GoldenError(f"has format {found}, newer than this tool's {newest}; upgrade armnn-golden")
    if found not in range(1, newest + 1):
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
    except _MALFORMED as error:
        cause = error.strerror if isinstance(error, OSError) and error.filename else f"malformed: {error!r}"
        raise GoldenError(f"{path}: {cause}") from None


def seal(kind: str, fill: Callable[[Any], None]) -> memoryview:
    """The bytes of a sealed file, which `fill` is given as an h5py.File."""
    buffer = io.BytesIO()
    write_sealed(buffer, kind, fill)
    return buffer.getbuffer()


def write_sealed(stream: BinaryIO, kind: str, fill: Callable[[Any], None]) -> None:
    """HDF5 does not survive a full disk, so `stream` must be in memory, or have its room reserved."""
    with h5py.File(stream, "w", userblock_size=BLOCK) as file:
        fill(file)
    line = f"armnn-golden {kind} {FORMAT} sha256:{sha256_from(stream, BLOCK)}\n"
    stream.seek(0)
    stream.write(line.encode().ljust(BLOCK, b"\0"))


def sha256_from(stream: BinaryIO, offset: int) -> str:
    digest = hashlib.sha256()
    stream.seek(offset)
    while chunk := stream.read(1 << 20):
        digest.update(chunk)
    return digest.hexdigest()


def put(group: Any, name: str, data: Any) -> Any:
    array = np.frombuffer(data, np.uint8) if isinstance(data, bytes | bytearray) else data
    return group.create_dataset(name, data=array, track_times=False)


def put_json(group: Any, name: str, value: object) -> None:
    put(group, name, json.dumps(value, separators=(",", ":"), allow_nan=False).encode())


def check_seal(path: Path, kind: str, sha256: str | None = None) -> int:
    """Returns the file's format. `sha256`, if given, is that of the whole file."""
    with parsing(path), path.open("rb") as file:
        block = file.read(BLOCK)
        found = _SEAL.fullmatch(block)
        if not found:
            cause = "is empty" if not block else "is damaged, or of another kind"
            raise GoldenError(f"not an armnn-golden {kind} file: it {cause}")
        found_kind, file_format, checksum = found[1].decode(), int(found[2]), found[3].decode()
        if found_kind != kind:
            raise GoldenError(f"is a {found_kind} file, not a {kind} file")
        check_format(file_format)
        body, whole = hashlib.sha256(), hashlib.sha256(block)
        while chunk := file.read(1 << 20):
            body.update(chunk)
            if sha256:
                whole.update(chunk)
        if body.hexdigest() != checksum:
            raise GoldenError("damaged or truncated: its checksum does not match; copy it again")
        if sha256 and whole.hexdigest() != sha256:
            raise GoldenError("was replaced: its SHA-256 is not its name; restore it from a copy")
    return file_format

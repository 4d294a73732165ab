"""Writes a file so that a crash or a full disk leaves either the old one or the whole new one."""

import os
from pathlib import Path

from armnn_golden.errors import GoldenError

TEMPORARY = ".partial"


def write_atomically(path: Path, *parts: bytes | memoryview) -> None:
    try:
        if path.exists() and not path.is_file():
            # Renaming over a device or a pipe would replace it.
            with path.open("wb") as file:
                file.writelines(parts)
        else:
            _replace(path.resolve(), parts)
    except OSError as error:
        raise GoldenError(f"{path}: cannot write: {error.strerror}") from None


def _replace(path: Path, parts: tuple[bytes | memoryview, ...]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}{TEMPORARY}")
    try:
        with temporary.open("xb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
    flush_to_disk(path.parent)


def flush_to_disk(path: Path) -> None:
    """A file's content, or a folder's names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

"""Reads users' files up to a stated size, so that a wrong path cannot fill the memory."""

import io
import os
from collections.abc import Callable
from pathlib import Path

from armnn_golden.errors import GoldenError

_CHUNK = 1 << 20


def check_size(size: int, largest: int, where: object, what: str) -> None:
    if size > largest:
        raise GoldenError(f"{where}: is larger than {what} may be, which is {largest >> 20:,} MB")


def read_bytes(path: Path, largest: int, what: str, is_of_kind: Callable[[bytes], bool] = bool) -> bytes:
    """`what` is the kind of file, such as "a model". Of a file whose start `is_of_kind` rejects, only that
    start is read: enough for its parser to refuse it."""
    content = io.BytesIO()
    try:
        with path.open("rb") as file:
            check_size(os.fstat(file.fileno()).st_size, largest, path, what)
            # A pipe or a device states no size.
            while chunk := file.read(_CHUNK):
                content.write(chunk)
                check_size(content.tell(), largest, path, what)
                if content.tell() == len(chunk) and not is_of_kind(chunk):
                    break
    except OSError as error:
        raise GoldenError(f"{path}: {error.strerror}") from None
    return content.getvalue()

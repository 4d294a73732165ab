"""A remote in a folder, such as a mounted share. It needs no library."""

import os
from pathlib import Path

from armnn_golden.files.atomic import flush_to_disk
from armnn_golden.storage.remote.kinds.address import Address
from armnn_golden.storage.remote.kinds.backend import Advance, Backend, temporary_name

_CHUNK = 1 << 20


class _Folder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def sizes(self, folder: str) -> dict[str, int | None]:
        # Another push's temporary file may go at any moment.
        paths = [path for path in (self._root / folder).iterdir() if not path.name.startswith(".")]
        return {path.name: path.stat().st_size for path in paths if path.is_file()}

    def get(self, name: str, destination: Path, advance: Advance) -> None:
        _copy(self._root / name, destination, advance)

    def put(self, source: Path, name: str, advance: Advance, *, replace: bool) -> None:
        path, temporary = self._root / name, self._root / temporary_name(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            _copy(source, temporary, advance)
            flush_to_disk(temporary)
            # A link, unlike a rename, fails if the name is taken.
            (os.replace if replace else os.link)(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)
        flush_to_disk(path.parent)

    def delete(self, name: str) -> None:
        (self._root / name).unlink()

    def close(self) -> None:
        pass


def _copy(source: Path, destination: Path, advance: Advance) -> None:
    size = source.stat().st_size
    with source.open("rb") as reading, destination.open("wb") as writing:
        while chunk := reading.read(_CHUNK):
            writing.write(chunk)
            advance(writing.tell(), size)


def connect(address: Address) -> Backend:
    return _Folder(Path(address.path))

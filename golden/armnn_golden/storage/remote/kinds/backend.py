"""What each kind of remote can do. Names count from the remote's root, as in `versions/0001.json`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from armnn_golden.files.atomic import TEMPORARY

Advance = Callable[[int, int | None], None]
"""Is told how many bytes of a file have travelled, and of how many if that is known."""


class Backend(Protocol):
    def sizes(self, folder: str) -> dict[str, int | None]:
        """Of the files in a folder, by name. Raises FileNotFoundError if the folder is not there."""

    def get(self, name: str, destination: Path, advance: Advance) -> None:
        """Raises FileNotFoundError if the file is not there."""

    def put(self, source: Path, name: str, advance: Advance, *, replace: bool) -> None:
        """The file appears whole or not at all.

        Without `replace`, all writers of one name but the first get FileExistsError, even at the same moment.
        """

    def delete(self, name: str) -> None: ...

    def close(self) -> None: ...


def temporary_name(name: str) -> str:
    """Beside the file, and of the form that `store prune` removes."""
    folder, file = os.path.split(name)
    return os.path.join(folder, f".{file}.{os.urandom(4).hex()}{TEMPORARY}")


def fsspec_callback(advance: Advance) -> Any:
    from fsspec.callbacks import Callback

    return Callback(hooks={"advance": lambda size, done, **_: advance(done, size)})

"""An open remote. All that it sends is checked here, and all that goes wrong becomes a `GoldenError`."""

import importlib
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from armnn_golden.errors import GoldenError
from armnn_golden.files.atomic import flush_to_disk
from armnn_golden.files.reading import check_size
from armnn_golden.files.tomlfile import LARGEST_BYTES
from armnn_golden.storage.remote.kinds.address import Address
from armnn_golden.storage.remote.kinds.backend import Advance, Backend, temporary_name
from armnn_golden.storage.remote.kinds.causes import cause, http_status
from armnn_golden.storage.sealed import sha256_from

Content = TypeVar("Content")

_MODULES = {"file": "folder", "sftp": "sftp", "s3": "s3", "http": "web", "https": "web"}


class BadFile(GoldenError):
    """One file is absent or damaged. The remote may still have others."""


class Absent(BadFile):
    pass


class Forbidden(GoldenError):
    """Some web servers say this of a file that is not there."""


class Remote:
    def __init__(self, address: Address, backend: Backend) -> None:
        self.address, self._backend = address, backend

    def __repr__(self) -> str:
        return str(self.address)

    @contextmanager
    def _trying(self, verb: str, name: str) -> Iterator[None]:
        try:
            yield
        except GoldenError:
            raise
        except Exception as error:
            if isinstance(error, FileNotFoundError) and verb != "write":
                raise Absent(f"{self}/{name}: is not there") from None
            kind = Forbidden if http_status(error) == 403 else GoldenError
            raise kind(f"{self}/{name}: cannot {verb}: {cause(error)}") from None

    def sizes(self, folder: str) -> dict[str, int | None]:
        try:
            with self._trying("list", folder):
                return self._backend.sizes(folder)
        except Absent:
            return {}

    def read(self, name: str, parse: Callable[[Path], Content]) -> Content:
        """A manifest or a tag, through the reader that a store's own files go through."""

        def limit(done: int, size: int | None) -> None:
            check_size(max(done, size or 0), LARGEST_BYTES, f"{self}/{name}", "a manifest")

        with tempfile.TemporaryDirectory(prefix="armnn-golden-") as scratch:
            path = Path(scratch, name)
            path.parent.mkdir()
            with self._trying("fetch", name):
                self._backend.get(name, path, limit)
            try:
                return parse(path)
            except GoldenError as error:
                raise BadFile(str(error).replace(scratch, str(self))) from None

    def create(self, name: str, content: bytes) -> bool:
        """False if the name is taken, and then nothing has changed."""
        with tempfile.NamedTemporaryFile(prefix="armnn-golden-") as file, self._trying("write", name):
            file.write(content)
            file.flush()
            try:
                self._backend.put(Path(file.name), name, lambda done, size: None, replace=False)
            except FileExistsError:
                return False
        return True

    def delete(self, name: str) -> None:
        with self._trying("delete", name):
            self._backend.delete(name)

    def send_golden(self, path: Path, advance: Advance) -> None:
        """Its name is its hash, so it can only replace itself or a damaged copy."""
        name = f"objects/{path.name}"
        with self._trying("write", name):
            self._backend.put(path, name, advance, replace=True)

    def fetch_golden(self, path: Path, suite: str, advance: Advance) -> None:
        """The file gets its name only once it has the hash that the name states."""
        name, temporary = f"objects/{path.name}", Path(temporary_name(str(path)))
        path.parent.mkdir(exist_ok=True)
        temporary.touch()
        try:
            with self._trying("fetch", name):
                self._backend.get(name, temporary, advance)
            if not is_whole(temporary, path.stem):
                raise BadFile(
                    f"{self}/{name}: is damaged: its SHA-256 is not its name (suite {suite}); "
                    "delete it there, and run 'armnn-golden store push' in a store that has it"
                )
            flush_to_disk(temporary)
            os.replace(temporary, path)
            flush_to_disk(path.parent)
        except Absent as error:
            remedy = "check the remote, or run 'armnn-golden store push' in the store that made it"
            raise Absent(f"{error} (suite {suite}); {remedy}") from None
        finally:
            temporary.unlink(missing_ok=True)


def is_whole(path: Path, sha256: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return sha256_from(file, 0) == sha256


@contextmanager
def connect(address: Address) -> Iterator[Remote]:
    try:
        backend = importlib.import_module(f"{__package__}.kinds.{_MODULES[address.scheme]}").connect(address)
    except ImportError as error:
        raise GoldenError(
            f"{address}: needs {error.name}, which comes with armnn-golden[remote]; "
            "in your clone of armnn-golden, run: pip install '.[remote]'"
        ) from None
    except GoldenError:
        raise
    except Exception as error:
        raise GoldenError(f"{address}: cannot connect: {cause(error)}") from None
    with closing(backend):
        yield Remote(address, backend)

"""Where a remote is. No message here repeats what was typed, since that may hold credentials."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import SplitResult, quote, unquote, urlsplit

from armnn_golden.errors import GoldenError
from armnn_golden.files.project import FILE_NAME, Project
from armnn_golden.storage.store import Store

_FORMS = "a folder, sftp://host/path, s3://bucket/path or https://host/path"
_SCHEMES = {"file": "file", "sftp": "sftp", "ssh": "sftp", "s3": "s3", "http": "http", "https": "https"}
_NO_SECRETS = {
    "file": "",
    "sftp": "; ssh logs in with your keys or agent, or asks for a password",
    "s3": "; set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL, or AWS_PROFILE",
}
# Such as host:path, C:\goldens or a URL without its scheme. As a folder, a push would quietly create it.
_NOT_A_FOLDER = re.compile(r"^[^/]*:|^\\\\|\?")


@dataclass(frozen=True, repr=False)
class Address:
    scheme: str
    path: str
    host: str = ""
    port: int | None = None
    user: str = ""
    password: str = ""
    query: str = ""

    @property
    def is_web(self) -> bool:
        return self.scheme in ("http", "https")

    @property
    def server(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    def __repr__(self) -> str:
        """Without the user, the password and the query."""
        return self.path if self.scheme == "file" else f"{self.scheme}://{self.server}{quote(self.path)}"


def chosen_address(store: Store, url: str | None) -> Address:
    """Of a push or a pull."""
    address = own_address(store) if url is None else _parse(url, Path.cwd())
    if address is None:
        raise GoldenError(
            f"{store} has no remote; give a URL, or set 'store' and 'remote' at the top of {FILE_NAME}"
        )
    if address.scheme == "file" and Path(address.path).is_relative_to(store.root.resolve()):
        raise GoldenError(f"{address}: is {store} itself, or inside it; a remote has to be elsewhere")
    return address


def own_address(store: Store) -> Address | None:
    project = store.project_with_remote()
    return project_address(project) if project else None


def project_address(project: Project) -> Address:
    if not isinstance(project.table.values["remote"], str):
        project.table.fail(f"'remote' must be text in quotes: {_FORMS}")
    try:
        return _parse(project.table.text("remote"), project.folder)
    except GoldenError as error:
        problem = str(error)
    # Outside the handler, so that no traceback has a frame that holds what was typed.
    project.table.fail(problem)


def _parse(typed: str, base: Path) -> Address:
    """A relative folder counts from `base`."""
    typed = typed.strip()
    if not typed or re.search(r"[\x00-\x1f\x7f]", typed):
        raise GoldenError(f"the remote is empty, or has a control character; give {_FORMS}")
    if "://" not in typed:
        if _NOT_A_FOLDER.search(typed):
            raise GoldenError(f"the remote is neither a URL nor a plain path; give {_FORMS}")
        return Address("file", str((base / os.path.expanduser(typed)).resolve()))
    parts, port = _split(typed)
    scheme = _SCHEMES.get(parts.scheme)
    if scheme is None:
        raise GoldenError(f"the remote is of an unknown kind; give {_FORMS}")
    has_login = parts.password is not None or (parts.username and scheme != "sftp")
    if scheme in _NO_SECRETS and (has_login or parts.query):
        raise GoldenError(f"a remote on {scheme}:// takes no credentials and no query{_NO_SECRETS[scheme]}")
    path = unquote(parts.path)
    if scheme == "file":
        if parts.netloc not in ("", "localhost") or not path:
            raise GoldenError("the remote's file:// needs a whole path, as in file:///mnt/goldens")
        return Address("file", str(Path(path).resolve()))
    if not parts.hostname:
        raise GoldenError(f"the remote names no host or bucket; give {_FORMS}")
    # Not `hostname`, which is in lower case: a Host line of ssh's need not be.
    host = re.sub(r":[0-9]*$", "", parts.netloc.rpartition("@")[2]).strip("[]")
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    return Address(scheme, path.rstrip("/"), host, port, user, password, parts.query)


def _split(url: str) -> tuple[SplitResult, int | None]:
    try:
        parts = urlsplit(url)
        # A / or ? in a password ends the host early, and the rest of the password would be shown as a path.
        if "@" in parts.path + parts.query or "#" in url:
            raise ValueError
        return parts, parts.port
    except ValueError:
        raise GoldenError(
            "the remote is not a valid URL; check its port, and within a password, a path or a query "
            "write @ as %40 and # as %23, and within a password / as %2F and ? as %3F"
        ) from None

"""Debian's archive keys, for a host whose own are too old to verify the suites that targets come from."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from armnn_runner.targets.install import host, parts
from armnn_runner.targets.install.download import PoolFile, fetch

# Bookworm's, which has trixie's keys too. Its pinned hash is what vouches for the keys.
_PACKAGE = PoolFile(
    "pool/main/d/debian-archive-keyring/debian-archive-keyring_2023.3+deb12u2_all.deb",
    "f699e2f88dca05212f2a452b58475f2993cb6993dfbafb1d0205a3291eb8b4b8",
    "2b45099ff48b37494894f36aa9708ddb161fa9e3",
)
_KEYRING = "usr/share/keyrings/debian-archive-keyring.gpg"


@contextmanager
def pinned_keyring(mirror: str) -> Iterator[Path]:
    """A copy outside the cache, since apt checks signatures as a user who may not enter a home folder."""

    def build(folder: Path) -> None:
        package = folder / _PACKAGE.name
        package.write_bytes(fetch(_PACKAGE, mirror))
        host.run(f"unpack {package.name}", ["dpkg-deb", "--extract", package, folder])

    unpacked = parts.part(
        "debian-archive-keyring", "downloading, since this machine's keys are too old", build
    )
    with tempfile.NamedTemporaryFile(prefix="armnn-golden-", suffix=".gpg") as copy:
        shutil.copyfile(unpacked / _KEYRING, copy.name)
        Path(copy.name).chmod(0o644)
        yield Path(copy.name)

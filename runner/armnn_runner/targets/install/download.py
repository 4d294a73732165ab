"""Gets a file of Debian's archive by its hash: from the cache, a mirror, or the archive of all past files."""

import hashlib
import http.client
import os
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from armnn_golden.errors import GoldenError
from armnn_golden.messages import say
from armnn_runner.targets.install import cache

_SNAPSHOT_VARIABLE = "ARMNN_GOLDEN_SNAPSHOT"
_SNAPSHOT = "https://snapshot.debian.org"


@dataclass(frozen=True)
class PoolFile:
    pool: str
    """Its path on a Debian mirror."""
    sha256: str
    sha1: str = ""
    """Its name in Debian's snapshot archive. Only the SHA-256 is trusted."""

    @property
    def name(self) -> str:
        return Path(self.pool).name


def fetch(file: PoolFile, mirror: str) -> bytes:
    by_hand = cache.root() / "downloads" / file.name
    if by_hand.exists():
        content = by_hand.read_bytes()
        if problem := _wrong_hash(file, str(by_hand), content):
            raise GoldenError(f"{problem}; delete it")
        return content
    problems: list[str] = []
    for url in _places(file, mirror):
        if problems:
            say(f"{problems[-1]}; trying {url}")
        try:
            with urllib.request.urlopen(url, timeout=120) as response:
                content = bytes(response.read())
        except (OSError, ValueError, http.client.HTTPException) as error:
            problems.append(f"could not download {url}: {error}")
            continue
        if not (problem := _wrong_hash(file, url, content)):
            return content
        problems.append(problem)
    raise GoldenError(
        f"{'; '.join(problems)}; name another Debian mirror with --mirror, "
        f"or put that file into {by_hand.parent}"
    )


def _places(file: PoolFile, mirror: str) -> list[str]:
    """A mirror drops a file as soon as no suite has that version."""
    snapshot = os.environ.get(_SNAPSHOT_VARIABLE, _SNAPSHOT).rstrip("/")
    by_hash = [f"{snapshot}/file/{file.sha1}"] if snapshot and file.sha1 else []
    return [f"{mirror.rstrip('/')}/{file.pool}", *by_hash]


def _wrong_hash(file: PoolFile, origin: str, content: bytes) -> str:
    found = hashlib.sha256(content).hexdigest()
    return "" if found == file.sha256 else f"{origin} has SHA-256 {found}, not {file.sha256}"

"""Gets the golden files that a store lacks, and says what is travelling."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from armnn_golden.errors import GoldenError
from armnn_golden.files.project import Project
from armnn_golden.messages import counted, logged_progress, megabytes, say
from armnn_golden.storage.remote.connection import BadFile, Remote, connect
from armnn_golden.storage.remote.kinds.address import project_address
from armnn_golden.storage.remote.kinds.backend import Advance
from armnn_golden.storage.store import Store
from armnn_golden.storage.writer import writing


@dataclass(frozen=True)
class Moved:
    file_sizes: Sequence[int]
    versions: int
    tags: int

    def __str__(self) -> str:
        files = f"{counted(len(self.file_sizes), 'golden file')} ({megabytes(sum(self.file_sizes))})"
        return f"{files}, {counted(self.versions, 'version')} and {counted(self.tags, 'tag')}"


def announce(doing: str, position: int, count: int) -> Advance:
    say(f"{doing} ({position} of {count})")
    progress = logged_progress()
    return lambda done, size: progress("  Kilobytes", done // 1000, (size or 0) // 1000)


Files = Mapping[str, str]
"""The suite of each golden file, by its SHA-256."""


def fetch_each(store: Store, remote: Remote, files: Files) -> dict[str, str]:
    """Returns what is wrong with each file that did not arrive. The caller holds the store's lock."""
    problems = {}
    for position, (sha256, suite) in enumerate(files.items(), 1):
        advance = announce(f"Fetching {suite}", position, len(files))
        try:
            remote.fetch_golden(store.object_path(sha256), suite, advance)
        except BadFile as error:
            problems[sha256] = str(error)
    return problems


def fetch_lacking(store: Store, project: Project, files: Files) -> None:
    """Of several processes that lack a file, such as pytest's, one fetches it and the others wait."""
    address = project_address(project)
    with writing(store):
        if not (lacking := store.lacking(files)):
            return
        with connect(address) as remote:
            problems = fetch_each(store, remote, lacking)
    if problems:
        raise GoldenError("\n".join(problems.values()))

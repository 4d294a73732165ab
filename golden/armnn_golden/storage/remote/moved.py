"""Says which file is travelling, and what a push or a pull has moved."""

from collections.abc import Sequence
from dataclasses import dataclass

from armnn_golden.messages import counted, logged_progress, megabytes, say
from armnn_golden.storage.remote.kinds.backend import Advance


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

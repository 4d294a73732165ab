"""Says on stderr which file is travelling, and how far a large one has got."""

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

from armnn_golden.storage.remote.backend import Advance

_TERMINAL_SECONDS, _LOG_SECONDS = 2, 10


@dataclass(frozen=True)
class Moved:
    """What a push or a pull has brought to the other side."""

    file_sizes: Sequence[int]
    versions: int
    tags: int

    def __str__(self) -> str:
        files = f"{_count(len(self.file_sizes), 'golden file')} ({megabytes(sum(self.file_sizes))})"
        return f"{files}, {_count(self.versions, 'version')} and {_count(self.tags, 'tag')}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def announce(doing: str, position: int, count: int) -> Advance:
    say(f"{doing} ({position} of {count})")
    interval = _TERMINAL_SECONDS if sys.stderr.isatty() else _LOG_SECONDS
    last = time.monotonic()

    def advance(done: int, size: int | None) -> None:
        nonlocal last
        if time.monotonic() > last + interval:
            say(f"  {megabytes(done)}" + (f" of {megabytes(size)}" if size else ""))
            last = time.monotonic()

    return advance

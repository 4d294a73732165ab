"""What the tool says while it works, how it shows progress, and the wording that all its texts share."""

import os
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

Warn = Callable[[str], None]
Progress = Callable[[str, int, int], None]
"""Is told what is being done, how much of it is done, and of how much."""

PROGRAM_VARIABLE = "ARMNN_GOLDEN_PROGRAM"
_LOG_SECONDS = 10


def program() -> str:
    """What a user types to start the tool. In a bundle, that is its launcher."""
    return shlex.quote(os.environ.get(PROGRAM_VARIABLE, "armnn-golden"))


def say(line: str) -> None:
    """Progress and remarks go to stderr, so that stdout is only the report."""
    print(line, file=sys.stderr, flush=True)


def ignore(line: str) -> None:
    pass


def no_progress(doing: str, done: int, total: int) -> None:
    pass


class Listener(NamedTuple):
    """Hears what long work has to say."""

    warn: Warn = ignore
    note: Warn = ignore
    progress: Progress = no_progress


def logged_progress() -> Progress:
    """Says a line now and then."""
    last = time.monotonic()

    def progress(doing: str, done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() > last + _LOG_SECONDS:
            say(f"{doing}: {done:,} of {total:,}" if total else f"{doing}: {done:,}")
            last = time.monotonic()

    return progress


@contextmanager
def shown_progress(is_logged: bool = True) -> Iterator[Progress]:
    """As a bar on a terminal, and as lines in a log."""
    if not sys.stderr.isatty():
        yield logged_progress() if is_logged else no_progress
        return
    from rich import progress
    from rich.console import Console

    title = progress.TextColumn("{task.description}", markup=False)
    columns = title, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda doing, done, total: bar.update(
            task, description=doing, completed=done, total=total or None, refresh=not done
        )


def printable(text: str) -> str:
    """One line in which nothing can act on a terminal or break XML. Such characters become escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def plain_text(lines: Iterable[str]) -> str:
    return "".join(f"{printable(line)}\n" for line in lines)


def aligned(rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    """A table as lines."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str], most: int) -> str:
    names = list(dict.fromkeys(names))
    if len(names) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most:,} more"


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def milliseconds(value: float) -> str:
    return f"{value:,.0f} ms" if value >= 100 else f"{value:.3g} ms"


def sentence(text: str) -> str:
    is_name = "." in text.partition(" ")[0].rstrip(".")
    return (text if is_name else text[:1].upper() + text[1:]) + ("" if text.endswith(".") else ".")

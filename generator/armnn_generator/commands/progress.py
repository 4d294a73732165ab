"""Shows how far a long command has got: as a bar on a terminal, and as a line now and then in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from armnn_generator.user_models.given import Progress
from armnn_runner.commands.flags import say

_LOG_SECONDS = 10
# The end of a stage with this many steps is always logged.
_MANY = 50


class _Log:
    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, doing: str, done: int, total: int) -> None:
        if done == total >= _MANY or time.monotonic() > self._last + _LOG_SECONDS:
            say(f"{doing}: {done} of {total}")
            self._last = time.monotonic()


@contextmanager
def shown_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Log()
        return
    from rich import progress
    from rich.console import Console

    columns = progress.TextColumn("{task.description}"), progress.BarColumn(), progress.MofNCompleteColumn()
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading the model", total=None)
        yield lambda doing, done, total: bar.update(task, description=doing, completed=done, total=total)

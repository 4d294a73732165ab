"""Builds a shared part of the cache exactly once, however many installations run or are interrupted."""

import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from armnn_golden.messages import say
from armnn_runner.targets.install import cache


def location(name: str) -> Path:
    return cache.root() / "parts" / name


def part(name: str, doing: str, build: Callable[[Path], None]) -> Path:
    """The part's folder. If it is absent, `build` fills an empty one that is then renamed into place."""
    folder = location(name)
    if folder.is_dir():
        return folder
    work = cache.root() / "work" / name
    work.mkdir(parents=True, exist_ok=True)
    folder.parent.mkdir(exist_ok=True)
    with FileLock(work / "lock"):
        if folder.is_dir():
            return folder
        for abandoned in work.glob("build-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        # A fresh name each time: the tools of a killed installation may still be writing to the last one.
        aside = Path(tempfile.mkdtemp(prefix="build-", dir=work))
        say(f"{name}: {doing}")
        started = time.monotonic()
        try:
            aside.chmod(0o755)
            build(aside)
            aside.rename(folder)
        finally:
            shutil.rmtree(aside, ignore_errors=True)
        say(f"{name}: done in {time.monotonic() - started:.0f} s")
    return folder

"""Describes the machine that the worker runs on, and the libraries it has loaded."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Sequence
from typing import IO

_OF_INTEREST = re.compile(r"armnn|arm_compute|_backend\.so|opencl|mali", re.IGNORECASE)


def _read(path: str) -> str:
    try:
        with open(path, errors="surrogateescape") as file:
            return file.read()
    except OSError:
        return ""


def describe() -> dict[str, str]:
    system, cpuinfo = os.uname(), _read("/proc/cpuinfo")
    names = re.findall(r"^(?:model name|Hardware)\s*: (.+)$", cpuinfo, re.MULTILINE)
    names += [f"part {part}" for part in re.findall(r"^CPU part\s*: (.+)$", cpuinfo, re.MULTILINE)]
    return {
        "host": system.nodename,
        "architecture": system.machine,
        "cpu": ", ".join(sorted(set(names))) or "unknown",
        "kernel": f"{system.sysname} {system.release}",
        "python": sys.version.split()[0],
    }


def idle_capacity() -> tuple[int, int]:
    """The cores that this process may use, and the bytes of memory that are available."""
    found = re.search(r"MemAvailable:\s*(\d+)", _read("/proc/meminfo"))
    return len(os.sched_getaffinity(0)), int(found[1]) * 1024 if found else 0


def is_emulated() -> bool:
    # qemu-user shows the host's /proc/cpuinfo, and Arm's has no vendor_id.
    return os.uname().machine.startswith(("aarch64", "arm")) and "vendor_id" in _read("/proc/cpuinfo")


def loaded_libraries(delegate: str | None, companions: Sequence[str] = ()) -> list[str]:
    """Arm NN's libraries in this process, which need not be those that were asked for."""
    rows = (line.split(None, 5) for line in _read("/proc/self/maps").splitlines())
    paths = {row[5] for row in rows if len(row) == 6 and os.path.isfile(row[5])}
    own = {os.path.realpath(path) for path in (delegate, *companions) if path}
    names = {path: os.path.basename(path) for path in paths}
    return sorted(
        path
        for path, name in names.items()
        if path in own or name == delegate or (".so" in name and _OF_INTEREST.search(name))
    )


def thread_count() -> int:
    return len(os.listdir("/proc/self/task")) if os.path.isdir("/proc/self/task") else 1


def _queued() -> float:
    """The seconds for which this thread has been ready to run while others had the processor."""
    fields = _read("/proc/thread-self/schedstat").split()
    return int(fields[1]) / 1e9 if len(fields) > 1 else 0.0


class Stopwatch:
    """Wall time less the wait for a processor, which on a busy machine can be most of it."""

    def __init__(self) -> None:
        self._queued, self._cpu, self._wall = _queued(), time.thread_time(), time.perf_counter()

    def seconds(self) -> float:
        wall, cpu = time.perf_counter() - self._wall, time.thread_time() - self._cpu
        # A wait just outside the timed span is counted too, and must not shorten it.
        return max(wall - (_queued() - self._queued), min(cpu, wall))


def sha256(path: str) -> str:
    import hashlib

    digest = hashlib.sha256()
    with open(path, "rb") as file:
        for chunk in iter(lambda: file.read(1 << 20), b""):
            digest.update(chunk)
    return digest.hexdigest()


def scratch_file() -> IO[bytes]:
    """An unbuffered file without a name; in memory where possible, since a board may have no free disk."""
    try:
        return open(os.memfd_create("armnn-golden"), "r+b", buffering=0)
    except (AttributeError, OSError):
        import tempfile

        return tempfile.TemporaryFile(buffering=0)

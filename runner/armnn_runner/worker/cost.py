"""Measures what one model costs: the time to load it and to run it, and the memory that it adds."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from armnn_runner.worker import machine
from armnn_runner.worker.messages import Cost, Phase

if TYPE_CHECKING:
    from armnn_runner.worker.front_ends.session import Session

_FEWEST_INFERENCES, _MOST_INFERENCES = 9, 100
_ENOUGH_SECONDS, _MOST_SECONDS = 0.4, 3.0
_GAUGE_ROUNDS = 20_000


def measure(load: Callable[[], Session], enter: Callable[[Phase], None], timed: bool) -> Cost:
    """Of a further copy of a model that has run already, so that no code is paged in or translated for it."""
    enter("load")
    before = _restart_peak()
    watch = machine.Stopwatch()
    session = load()
    loading = watch.seconds()
    enter("invoke")
    session.step(0)
    memory = None if before is None else max(0, _peak_bytes() - before)
    if not timed:
        return Cost(None, None, memory)
    times: list[float] = []
    gauges = [_seconds(_gauge)]
    while _needs_more(times):
        enter("invoke")
        times.append(_seconds(session.invoke))
        gauges.append(_seconds(_gauge))
    return Cost(loading, _median(times), memory, min(times), min(gauges), _median(gauges))


def time_once(
    load: Callable[[], Session], enter: Callable[[Phase], None], warm: Session
) -> tuple[float, float]:
    """The seconds that a load and an inference take, now that each has been done once."""
    enter("invoke")
    inference = _seconds(warm.invoke)
    enter("load")
    # The copy is kept, so that unloading it is not timed.
    copies = []
    return _seconds(lambda: copies.append(load())), inference


def _needs_more(times: list[float]) -> bool:
    if len(times) < _FEWEST_INFERENCES:
        return sum(times) < _MOST_SECONDS
    return len(times) < _MOST_INFERENCES and sum(times) < _ENOUGH_SECONDS


def _median(times: list[float]) -> float:
    return sorted(times)[len(times) // 2]


def _seconds(work: Callable[[], object]) -> float:
    watch = machine.Stopwatch()
    work()
    return watch.seconds()


def _gauge() -> int:
    """A fixed amount of work, whose time tells how fast the processor is just now."""
    return sum(number % 7 for number in range(_GAUGE_ROUNDS))


def release_free_memory(keep: int = 0) -> None:
    libc = ctypes.CDLL(None)
    if hasattr(libc, "malloc_trim"):
        libc.malloc_trim(keep)


def _restart_peak() -> int | None:
    """Lowers the kernel's high-water mark to what is in use now, and returns it; None if it cannot."""
    # Memory that was freed but is still resident would be used again without showing.
    release_free_memory()
    try:
        with open("/proc/self/clear_refs", "w") as file:
            file.write("5")
    except OSError:
        return None
    return _peak_bytes()


def _peak_bytes() -> int:
    with open("/proc/self/status", "rb") as file:
        (kilobytes,) = re.findall(rb"VmHWM:\s*(\d+)", file.read())
    return int(kilobytes) * 1024

"""The worker's main loop: forks a child for each batch, and reports what it answered and how it ended.

It never starts Arm NN itself, so a fresh child costs only a fork, and so that its own silence
means a lost connection and never a fault of Arm NN's.
"""

from __future__ import annotations

import ctypes
import gc
import importlib
import os
import resource
import select
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, Any

import numpy as np

from armnn_runner.worker import heap, machine, messages, wire
from armnn_runner.worker.child import Child, Runtimes
from armnn_runner.worker.front_ends import build
from armnn_runner.worker.front_ends.interpreter import NumpyTooNew, TfLite
from armnn_runner.worker.front_ends.session import Unusable
from armnn_runner.worker.messages import Batch, BatchEnd, Busy, Death, Hashes, HashFiles, Hello, Setup
from armnn_runner.worker.progress import Shared

HEARTBEAT_SECONDS = 2.0
_PR_SET_PDEATHSIG = 1


def serve(setup_fields: Sequence[Any], replies: IO[bytes]) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    np.seterr(all="ignore")
    try:
        runtimes, hello = _prepare(Setup(*setup_fields))
    except Unusable as error:
        _reply(replies, error.problem)
        return
    _reply(replies, hello)
    shared = Shared()
    # Keeps the collector off the pages that children share with this process.
    gc.freeze()
    with suppress(wire.TornFrame):
        while True:
            _serve_one(runtimes, shared, replies)


def _reply(replies: IO[bytes], message: tuple[Any, ...], *data: bytes) -> None:
    replies.writelines(messages.encode(message, data))
    replies.flush()


def _serve_one(runtimes: Runtimes, shared: Shared, replies: IO[bytes]) -> None:
    header, blob = wire.read_frame(sys.stdin.buffer.read)
    request: Batch | HashFiles = messages.decode(header)
    if isinstance(request, HashFiles):
        _reply(replies, Hashes({path: machine.sha256(path) for path in request.paths}))
        return
    shared.reset()
    shared.enter(0, request.stages[0], "setup", request.setup_seconds)
    ended, alive = os.pipe()
    pid = os.fork()
    if not pid:
        _become_child(Child(runtimes, request, blob, shared), shared, replies)
    del blob
    os.close(alive)
    end = _watch(pid, ended, shared, lambda: _reply(replies, Busy()), request.unmapped)
    os.close(ended)
    shared.answers.seek(0)
    _reply(replies, end, shared.answers.read())


def _prepare(setup: Setup) -> tuple[Runtimes, Hello]:
    """Loads, once for all children, the code that they need."""
    front_end: Any = importlib.import_module(f"armnn_runner.worker.front_ends.{setup.front_end}")
    files = build.find(setup)
    setup = setup._replace(library=files.delegate, plug_ins=files.plug_ins, build_libraries=files.libraries)
    tflite = _interpreter(setup)
    threads = machine.thread_count()
    version = ""
    if setup.preload:
        try:
            version = front_end.preload(setup)
        except (ImportError, OSError) as error:
            raise Unusable("not_loaded", str(error)) from None
        _preload_plug_ins(setup.plug_ins)
    cores, free_bytes = machine.idle_capacity()
    hello = Hello(
        machine.describe(),
        machine.is_emulated(),
        tflite.name if tflite else "none",
        version,
        # Older Compute Libraries start threads as they load.
        threaded=machine.thread_count() > threads,
        files=files,
        cores=cores,
        free_bytes=free_bytes,
    )
    return Runtimes(setup, front_end, tflite), hello


def _interpreter(setup: Setup) -> TfLite | None:
    try:
        return TfLite(setup.interpreters)
    except ImportError as error:
        if setup.needs_interpreter:
            is_numpys = isinstance(error, NumpyTooNew)
            raise Unusable("new_numpy" if is_numpys else "no_interpreter", str(error)) from None
    # The front end is then judged by the goldens alone.
    return None


def _preload_plug_ins(folder: str | None) -> None:
    for path in build.plug_ins_in(folder):
        # Arm NN reports a plug-in that does not load.
        with suppress(OSError):
            ctypes.CDLL(path)


def _become_child(child: Child, shared: Shared, replies: IO[bytes]) -> None:
    try:
        os.close(replies.fileno())
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(shared.log.fileno(), 1)
        os.dup2(shared.log.fileno(), 2)
        with suppress(AttributeError, OSError):
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            with open("/proc/self/oom_score_adj", "w") as file:
                file.write("1000")
        child.run()
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(1)


def _watch(
    pid: int, ended: int, shared: Shared, heartbeat: Callable[[], None], check_memory: bool
) -> BatchEnd:
    """Waits for the child, and says how it died if it did."""
    timed_out, short_of_mappings, last_beat = False, False, time.monotonic()
    while True:
        ready = select.select([ended, sys.stdin], [], [], 0.1)[0]
        # Nothing is sent while a batch runs, so input means that the controller has gone.
        abandoned = sys.stdin in ready
        if ended in ready:
            break
        if abandoned or time.monotonic() > shared.progress().deadline:
            timed_out = True
            os.kill(pid, signal.SIGKILL)
            break
        short_of_mappings |= check_memory and heap.is_short_of_mappings(pid)
        if time.monotonic() > last_beat + HEARTBEAT_SECONDS:
            last_beat = time.monotonic()
            heartbeat()
    _, status = os.waitpid(pid, 0)
    if abandoned:
        sys.exit(0)
    task, stage, phase, _ = shared.progress()
    if not status and phase == "exit":
        return BatchEnd(None, short_of_mappings)
    cause = "no answer in time" if timed_out else _cause_of_death(status)
    message = f"{cause} at {phase}\n{shared.take_log()}".strip()
    killed = not timed_out and os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGKILL
    death = Death(task, stage, phase, "timeout" if timed_out else "crash", message)
    return BatchEnd(death, short_of_mappings, killed)


def _cause_of_death(status: int) -> str:
    if not os.WIFSIGNALED(status):
        return f"exit status {os.WEXITSTATUS(status)}"
    names = {int(number): number.name for number in signal.Signals}
    return names.get(os.WTERMSIG(status), f"signal {os.WTERMSIG(status)}")

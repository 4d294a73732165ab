"""The worker's main loop: forks a child for each batch, and reports what it answered and how it ended.

It never starts Arm NN itself, so a fresh child costs only a fork, and so that its own silence
means a lost connection and never a fault of Arm NN's.
"""

from __future__ import annotations

import ctypes
import gc
import glob
import os
import resource
import select
import signal
import sys
import time
from contextlib import suppress
from typing import IO, Any

import numpy as np

from armnn_runner.worker import machine, wire
from armnn_runner.worker.child import Child, Shared
from armnn_runner.worker.front_ends.delegate import TfLite
from armnn_runner.worker.front_ends.pyarmnn import import_pyarmnn

HEARTBEAT_SECONDS = 2.0
_PR_SET_PDEATHSIG = 1


def serve(setup: dict[str, Any], replies: IO[bytes]) -> None:
    def reply(header: dict[str, Any], *parts: bytes) -> None:
        replies.writelines(wire.frame(header, parts))
        replies.flush()

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    np.seterr(all="ignore")
    try:
        tflite, hello = _prepare(setup)
    except (ImportError, OSError) as error:
        reply({"problem": str(error)})
        return
    reply(hello)
    shared = Shared()
    # Keeps the collector off the pages that children share with this process.
    gc.freeze()
    while True:
        try:
            request, blob = wire.read_frame(sys.stdin.buffer.read)
        except wire.TornFrame:
            return
        if "hash" in request:
            reply({path: machine.sha256(path) for path in request["hash"]})
            continue
        shared.reset()
        shared.enter(0, request["stages"][0], "setup", request["jobs"][0][-1])
        ended, alive = os.pipe()
        pid = os.fork()
        if not pid:
            _become_child(Child({**setup, **request}, blob, tflite, shared), shared, replies)
        del request, blob
        os.close(alive)
        death = _watch(pid, ended, shared, lambda: reply({"busy": True}))
        os.close(ended)
        shared.answers.seek(0)
        reply({"death": death}, shared.answers.read())


def _prepare(setup: dict[str, Any]) -> tuple[TfLite | None, dict[str, Any]]:
    """Loads, once for all children, the code that they need."""
    hello = machine.describe()
    tflite = None
    try:
        tflite = TfLite(setup["interpreters"])
    except ImportError:
        # The parser can be judged by the goldens alone.
        if setup["front_end"] != "pyarmnn":
            raise
    hello["interpreter"] = tflite.name if tflite else "none"
    threads = machine.thread_count()
    if setup["preload"]:
        _preload(setup, hello)
    # Older Compute Libraries start threads as they load, and a forked child would wait for them for ever.
    # The controller then starts the worker again, and each child loads Arm NN for itself.
    hello["threaded"] = machine.thread_count() > threads
    return tflite, hello


def _preload(setup: dict[str, Any], hello: dict[str, Any]) -> None:
    if setup["front_end"] == "pyarmnn":
        hello["armnn"] = import_pyarmnn().GetVersion()
    elif setup["library"] and not hasattr(ctypes.CDLL(setup["library"]), "tflite_plugin_create_delegate"):
        raise OSError(f"{setup['library']} is not a TFLite external delegate")
    # Arm NN reports a plug-in that does not load.
    for path in glob.glob(f"{glob.escape(setup['plug_ins'])}/*_backend.so") if setup["plug_ins"] else ():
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


def _watch(pid: int, ended: int, shared: Shared, heartbeat: Any) -> dict[str, Any] | None:
    """Waits for the child, and says how it died if it did."""
    outcome, beat = "crash", time.monotonic()
    while True:
        ready = select.select([ended, 0], [], [], 0.1)[0]
        if ended in ready:
            break
        # Nothing is sent while a batch runs, so input means that the controller has gone.
        if ready or time.monotonic() > shared.progress()[3]:
            outcome = "timeout"
            os.kill(pid, signal.SIGKILL)
            break
        if time.monotonic() > beat + HEARTBEAT_SECONDS:
            beat = time.monotonic()
            heartbeat()
    status = os.waitpid(pid, 0)[1]
    if 0 in ready:
        sys.exit(0)
    task, stage, phase, _ = shared.progress()
    if not status and phase == "exit":
        return None
    if outcome == "timeout":
        cause = "no answer in time"
    elif os.WIFSIGNALED(status):
        names = {int(number): number.name for number in signal.Signals}
        cause = names.get(os.WTERMSIG(status), f"signal {os.WTERMSIG(status)}")
    else:
        cause = f"exit status {os.WEXITSTATUS(status)}"
    message = f"{cause} at {phase}\n{shared.take_log()}".strip()
    return {"job": task, "stage": stage, "phase": phase, "outcome": outcome, "message": message}

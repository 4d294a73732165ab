"""The forked process that answers one batch of jobs. Whatever Arm NN does to it, nothing outlives it."""

from __future__ import annotations

import ctypes
import gc
import mmap
import os
import resource
import struct
import time
from collections.abc import Callable
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from armnn_runner.worker import machine, wire
from armnn_runner.worker.front_ends.delegate import TfLite
from armnn_runner.worker.front_ends.pyarmnn import Parser
from armnn_runner.worker.front_ends.session import Refused, Session, Task

if TYPE_CHECKING:
    from armnn_golden.case import Array

STAGES = ("target", "reference", "host")
PHASES = ("setup", "load", "invoke", "unload", "exit")
# The delegate never unloads a network, so a child ends once it has grown by this much.
_GROWTH_KB = 150_000
_PROGRESS = struct.Struct("iiid")


class Shared:
    """What the child leaves where the supervisor can read it, even after a crash."""

    def __init__(self) -> None:
        self._progress = mmap.mmap(-1, _PROGRESS.size)
        self.answers: IO[bytes] = machine.scratch_file()
        self.log: IO[bytes] = machine.scratch_file()

    def reset(self) -> None:
        for file in (self.answers, self.log):
            file.seek(0)
            file.truncate()

    def enter(self, task: int, stage: str, phase: str, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        # pack_into would clear the bytes first, and the supervisor would take that for a deadline gone by.
        self._progress[:] = _PROGRESS.pack(task, STAGES.index(stage), PHASES.index(phase), deadline)

    def progress(self) -> tuple[int, str, str, float]:
        task, stage, phase, deadline = _PROGRESS.unpack_from(self._progress)
        return task, STAGES[stage % len(STAGES)], PHASES[phase % len(PHASES)], deadline

    def take_log(self) -> str:
        """The end of what was printed since the last call."""
        size = self.log.tell()
        if not size:
            return ""
        self.log.seek(max(0, size - 2000))
        lines = self.log.read().decode(errors="replace").splitlines()
        self.log.seek(0)
        self.log.truncate()
        greeting = "Created TfLite ArmNN delegate"
        return "\n".join(line.strip() for line in lines if line.strip() and greeting not in line)


class Child:
    def __init__(self, request: dict[str, Any], blob: bytes, tflite: TfLite | None, shared: Shared) -> None:
        self._request, self._blob, self._tflite, self._shared = request, blob, tflite, shared
        self._target: Callable[[Task], Session] | None = None
        self._thrown: list[BaseException] = []
        self._tainted = False

    def run(self) -> None:
        """Answers jobs until they end, or it has lived long enough, or Arm NN has gone wrong in it."""
        request = self._request
        last_start = time.monotonic() + request["lifetime"]
        largest = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss + _GROWTH_KB
        place, model = None, b""
        for self._index, row in enumerate(request["jobs"]):
            if row[0] != place:
                place, model = row[0], self._blob[row[0][0] : row[0][1]]
            self._task = task = Task(row, self._blob, model)
            self._answer: dict[str, Any] = {"job": self._index}
            self._tensors = wire.Blob()
            # Arm NN goes first. After the reference, its fresh memory would often hold the right answer.
            for stage in request["stages"]:
                self._attempt(stage, task)
            if request["libraries"]:
                self._answer["libraries"] = machine.loaded_libraries(request["library"])
            self._send()
            grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > largest
            if self._tainted or grown or time.monotonic() > last_start:
                break
        self._exit()

    def _send(self) -> None:
        for piece in wire.frame(self._answer, self._tensors.parts):
            self._shared.answers.write(piece)

    def _enter(self, stage: str, phase: str) -> None:
        self._shared.enter(self._index, stage, phase, self._task.seconds)
        self._answer[stage]["phase"] = phase
        # A death is confirmed with the job alone, so only a first job has to leave a trail.
        if not self._index:
            self._send()

    def _loader(self, stage: str) -> Callable[[Task], Session]:
        request, tflite = self._request, self._tflite
        if stage == "target" and request["front_end"] == "pyarmnn":
            self._target = self._target or Parser(request["backend"], request["options"]).load
            return self._target
        if tflite is None:
            raise ImportError("the target's Python has no TFLite interpreter")
        if stage != "target":
            return tflite.reference if stage == "reference" else tflite.host
        if self._target is None:
            self._enter(stage, "setup")
            delegate = tflite.delegate(request["library"], request["backend"], request["options"])
            self._target = lambda task: tflite.host(task, delegate)
        return self._target

    def _attempt(self, stage: str, task: Task) -> None:
        answer: dict[str, Any] = {"outcome": "ran", "phase": "setup"}
        self._answer[stage] = answer
        try:
            load = self._loader(stage)
            self._enter(stage, "load")
            session = load(task)
            answer["delegated"] = session.delegated
            steps = []
            for step in range(task.steps):
                self._enter(stage, "invoke")
                steps.append(session.step(step))
            answer["outputs"] = self._pack([_stack(output) for output in zip(*steps)], task, stage)
            if session.unwritten:
                answer["unwritten"] = sorted(session.unwritten)
            if self._request["timed"]:
                answer["seconds"] = self._time(stage, load, session)
            self._enter(stage, "unload")
            del session
        except Exception as error:
            # Keeps the frames alive: an interpreter that C++ threw through may not survive being freed.
            self._thrown.append(error)
            declined = isinstance(error, Refused)
            lines = [str(error).strip() or type(error).__name__, self._shared.take_log()]
            answer.update(outcome="refused" if declined else "error", message="\n".join(filter(None, lines)))
            self._tainted = self._tainted or (stage == "target" and not declined)
        else:
            log = self._shared.take_log()
            if log and stage == "target":
                answer["message"] = log

    def _time(self, stage: str, load: Callable[[Task], Session], warm: Session) -> list[float]:
        """The seconds that a load and an inference take, now that each has been done once."""
        self._enter(stage, "invoke")
        watch = machine.Stopwatch()
        warm.invoke()
        inference = watch.seconds()
        self._enter(stage, "load")
        watch = machine.Stopwatch()
        second = load(self._task)
        loading = watch.seconds()
        del second
        return [loading, inference]

    def _pack(self, outputs: list[Array], task: Task, stage: str) -> list[Any]:
        """An output that is the golden, bit for bit, travels as None."""
        places: list[Any] = []
        for position, output in enumerate(outputs):
            golden = task.goldens[position] if position < len(task.goldens) else None
            if golden is None or golden.shape != output.shape or golden.dtype != output.dtype:
                near = False
            elif golden.tobytes() == output.tobytes():
                places.append(None)
                continue
            else:
                near = np.abs(np.subtract(output, golden, dtype="d")).max() <= task.limits[position]
            places.append(self._tensors.add_array(output))
            # No verdict, only a reason not to trust this process with another case.
            self._tainted = self._tainted or (stage == "target" and not near)
        return places

    def _exit(self) -> None:
        """Leaves as a program would, which is when a damaged heap tends to show."""
        self._shared.enter(self._index, "target", "exit", self._task.seconds)
        if not self._request["check_exit"]:
            os._exit(0)
        self._target = None
        gc.collect(0)
        libc = ctypes.CDLL(None)
        if hasattr(libc, "malloc_trim"):
            libc.malloc_trim(1 << 30)
        libc.exit(0)


def _stack(steps: tuple[Array, ...]) -> Array:
    output = steps[0][None] if len(steps) == 1 else np.stack(steps)
    # Neon writes true as 255.
    return output.view(np.uint8) != 0 if output.dtype.kind == "b" else output

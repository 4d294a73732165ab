"""The forked process that answers one batch of tasks. Whatever Arm NN does to it, nothing outlives it."""

from __future__ import annotations

import ctypes
import gc
import os
import resource
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from armnn_runner.worker import cost, heap, machine, messages, wire
from armnn_runner.worker.front_ends import build
from armnn_runner.worker.front_ends.interpreter import TfLite
from armnn_runner.worker.front_ends.session import Refused, Session, Unusable, poison, with_plain_bools
from armnn_runner.worker.messages import Answer, Batch, Phase, Problem, Setup, Stage, StageAnswer, Task
from armnn_runner.worker.options import given
from armnn_runner.worker.progress import Shared
from armnn_runner.worker.stepwise.check import Checker
from armnn_runner.worker.stepwise.expected import Reference
from armnn_runner.worker.wire import Array

if TYPE_CHECKING:
    from armnn_runner.worker.front_ends.session import FrontEnd

# The delegate never unloads a network, so a child ends once it has grown by this much.
_GROWTH_KB = 150_000
_READ_AHEAD = 16
_ACTIVITIES = {
    "setup": "starting the backend",
    "load": "loading the model",
    "invoke": "running the model",
    "unload": "unloading the model",
    "exit": "exiting",
}


class Runtimes(NamedTuple):
    """What the supervisor has loaded for all of its children."""

    setup: Setup
    front_end: FrontEnd
    tflite: TfLite | None


class Child:
    def __init__(self, runtimes: Runtimes, batch: Batch, blob: bytes, shared: Shared) -> None:
        self._runtimes, self._batch, self._shared = runtimes, batch, shared
        self._tasks = _read_ahead(messages.unpack_tasks(batch.tasks, blob))
        self._load_on_target: Callable[[Task], Session] | None = None
        self._checker: Checker | None = None
        self._thrown: list[BaseException] = []
        self._tainted = False

    def run(self) -> None:
        """Answers tasks until they end, or it has lived long enough, or Arm NN has gone wrong in it."""
        last_start = time.monotonic() + self._batch.lifetime
        most_kilobytes = _peak_kilobytes() + _GROWTH_KB
        for index, task in enumerate(self._tasks):
            self._index, self._task = index, task
            self._answer()
            if self._tainted or _peak_kilobytes() > most_kilobytes or time.monotonic() > last_start:
                break
        self._exit()

    def _answer(self) -> None:
        batch, setup = self._batch, self._runtimes.setup
        self._stages: dict[Stage, StageAnswer] = {}
        self._tensors = wire.Blob()
        if batch.unmapped and self._index == 0 and not heap.start_unmapping():
            self._tainted = True
            return self._send(heap_failed=True)
        # Arm NN goes first. After the reference, its fresh memory would often hold the right answer.
        for stage in batch.stages:
            self._stage, self._found = stage, StageAnswer()
            self._stages[stage] = self._found
            self._attempt()
        loaded = (
            machine.loaded_libraries(setup.library, setup.build_libraries) if batch.list_libraries else ()
        )
        self._send(loaded, batch.unmapped and not heap.start_unmapping())

    def _send(self, libraries: Sequence[str] = (), heap_failed: bool = False) -> None:
        answer = Answer(self._index, self._stages, libraries, heap_failed)
        for piece in messages.encode(answer, self._tensors.parts):
            self._shared.answers.write(piece)

    def _enter(self, phase: Phase) -> None:
        """Starts the clock for a load or a step."""
        self._shared.enter(self._index, self._stage, phase, self._task.seconds)
        is_new, self._found.phase = phase != self._found.phase, phase
        # A death is confirmed with the task alone, so only a first task has to leave a trail.
        if is_new and self._index == 0:
            self._send()

    def _loader(self) -> Callable[[Task], Session]:
        setup, front_end, tflite = self._runtimes
        if self._stage == "target":
            if self._load_on_target is None:
                self._enter("setup")
                backend, options = self._batch.backend, given(self._batch.options)
                if not setup.preload:
                    build.load(setup.build_libraries)
                self._load_on_target = front_end.open_backend(setup, tflite, backend, options)
                if self._batch.unmapped:
                    heap.start_unmapping()
            return self._load_on_target
        if tflite is None:
            raise ImportError("the target's Python has no TFLite interpreter")
        return tflite.reference if self._stage == "reference" else tflite.host

    def _attempt(self) -> None:
        found, on_target = self._found, self._stage == "target"
        try:
            (self._check if self._task.check else self._load_and_step)(self._loader())
        except Exception as error:
            # Keeps the frames alive: an interpreter that C++ threw through may not survive being freed.
            self._thrown.append(error)
            lines = [str(error).strip() or _unexplained(error, found.phase), self._shared.take_log()]
            found.message = "\n".join(filter(None, lines))
            found.outcome = "refused" if isinstance(error, Refused) else "error"
            found.problem = error.problem if isinstance(error, Unusable) else None
            if isinstance(error, MemoryError):
                found.problem = Problem("memory", found.message)
            self._tainted |= on_target and found.outcome == "error"
        else:
            log = self._shared.take_log()
            if log and on_target:
                found.message = log

    def _load_and_step(self, load: Callable[[Task], Session]) -> None:
        task, found = self._task, self._found
        self._enter("load")
        session = load(task)
        found.delegated = session.delegated
        steps = []
        for step in range(task.steps):
            self._enter("invoke")
            steps.append(session.step(step))
        found.outputs = self._pack(steps)
        if session.unwritten:
            found.unwritten = sorted(session.unwritten)
        if task.calls_subgraphs and self._stage == "target":
            self._enter("load")
            found.nested = session.count_nested(lambda: self._enter("invoke"))
        if self._batch.costed:
            found.cost = cost.measure(lambda: load(task), self._enter, self._batch.timed)
        elif self._batch.timed:
            found.seconds = cost.time_once(lambda: load(task), self._enter, session)
        self._enter("unload")
        del session

    def _check(self, load: Callable[[Task], Session]) -> None:
        """A batch of checks is of one model."""
        setup, _, tflite = self._runtimes
        if tflite is None:
            raise ImportError("the target's Python has no TFLite interpreter; install one there")
        if self._checker is None:
            reference = Reference(tflite, self._batch.backend, self._batch.options, setup.front_end)
            self._checker = Checker(self._task.model, load, reference)
        self._enter("load")
        steps, self._found.stepwise = self._checker.check(self._task, lambda: self._enter("invoke"))
        self._found.outputs = self._pack(steps)
        self._enter("unload")

    def _pack(self, steps: Sequence[Sequence[Array]]) -> list[Any]:
        """The outputs of all steps. One that is the golden, bit for bit, travels as None."""
        goldens, limits = self._task.goldens, self._task.limits
        places: list[Any] = []
        for position, each in enumerate(zip(*steps)):
            output = with_plain_bools(each[0][None] if len(each) == 1 else np.stack(each))
            golden = goldens[position] if position < len(goldens) else None
            if golden is None or output.shape != golden.shape or output.dtype != golden.dtype:
                golden = None
            elif output.tobytes() == golden.tobytes():
                places.append(None)
                continue
            places.append(self._tensors.add_array(output))
            # No verdict, only a reason not to trust this process with another case.
            if self._stage == "target" and not self._task.check:
                self._tainted |= golden is None or not _near(output, golden, limits[position])
        return places

    def _exit(self) -> None:
        self._shared.enter(self._index, "target", "exit", self._task.seconds)
        if not self._batch.check_exit:
            os._exit(0)
        self._load_on_target = None
        gc.collect(0)
        cost.release_free_memory(keep=1 << 30)
        ctypes.CDLL(None).exit(0)


def _unexplained(error: Exception, phase: Phase) -> str:
    """What can be said of an exception without text: what was being done, and the call that raised it."""
    if isinstance(error, MemoryError):
        return f"out of memory while {_ACTIVITIES[phase]}"
    call = traceback.extract_tb(error.__traceback__)[-1].name
    return f"{_ACTIVITIES[phase]} failed: {call}() raised {type(error).__name__}, and gave no reason"


def _peak_kilobytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _near(output: Array, golden: Array, limit: float) -> bool:
    return bool(np.abs(np.subtract(output, golden, dtype="d")).max(initial=0) <= limit)


def _read_ahead(tasks: Iterator[Task]) -> Iterator[Task]:
    """With their poisons. Right after Arm NN, with cold caches, this would take several times as long."""
    while True:
        some = [each._replace(poisons=list(map(poison, each.goldens))) for each in islice(tasks, _READ_AHEAD)]
        if not some:
            return
        yield from some

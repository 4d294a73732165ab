"""The forked process that answers one batch of tasks. Whatever Arm NN does to it, nothing outlives it."""

from __future__ import annotations

import ctypes
import gc
import os
import resource
import time
import traceback
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from armnn_runner.worker import cost, heap, machine, messages, wire
from armnn_runner.worker.front_ends.interpreter import TfLite
from armnn_runner.worker.front_ends.session import Refused, Session, Unusable, with_plain_bools
from armnn_runner.worker.messages import Answer, Batch, Cost, Problem, Setup, StageAnswer, Stepwise, Task
from armnn_runner.worker.options import given
from armnn_runner.worker.progress import Shared
from armnn_runner.worker.stepwise.check import Checker
from armnn_runner.worker.stepwise.expected import Reference

if TYPE_CHECKING:
    from typing import Literal

    from armnn_golden.case import Array
    from armnn_runner.worker.front_ends.session import FrontEnd
    from armnn_runner.worker.messages import Phase, Stage

# The delegate never unloads a network, so a child ends once it has grown by this much.
_GROWTH_KB = 150_000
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


class _StageState:
    """A `StageAnswer` in the making."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.outcome: Literal["ran", "refused", "error"] = "ran"
        self.phase: Phase = "setup"
        self.message = ""
        self.delegated: Sequence[int] | None = None
        self.unwritten: Sequence[int] = ()
        self.outputs: Sequence[Any] = ()
        self.seconds: tuple[float, float] | None = None
        self.problem: Problem | None = None
        self.nested = 0
        self.cost: Cost | None = None
        self.stepwise: Stepwise | None = None

    def answer(self) -> StageAnswer:
        return StageAnswer(
            self.outcome,
            self.phase,
            self.message,
            self.delegated,
            self.unwritten,
            self.outputs,
            self.seconds,
            self.problem,
            self.nested,
            self.cost,
            self.stepwise,
        )


class Child:
    def __init__(self, runtimes: Runtimes, batch: Batch, blob: bytes, shared: Shared) -> None:
        self._runtimes, self._batch, self._shared = runtimes, batch, shared
        self._reader = messages.TaskReader(blob)
        self._load_on_target: Callable[[Task], Session] | None = None
        self._checker: Checker | None = None
        self._thrown: list[BaseException] = []
        self._tainted = False

    def run(self) -> None:
        """Answers tasks until they end, or it has lived long enough, or Arm NN has gone wrong in it."""
        last_start = time.monotonic() + self._batch.lifetime
        most_kilobytes = _peak_kilobytes() + _GROWTH_KB
        for index, row in enumerate(self._batch.tasks):
            self._answer(index, self._reader.read(row))
            if self._tainted or _peak_kilobytes() > most_kilobytes or time.monotonic() > last_start:
                break
        self._exit()

    def _answer(self, index: int, task: Task) -> None:
        self._index, self._task = index, task
        self._states: list[_StageState] = []
        self._tensors = wire.Blob()
        if self._batch.unmapped and index == 0 and not heap.start_unmapping():
            self._tainted = True
            return self._send(heap_failed=True)
        # Arm NN goes first. After the reference, its fresh memory would often hold the right answer.
        for stage in self._batch.stages:
            state = _StageState(stage)
            self._states.append(state)
            self._attempt(state)
        wanted = self._batch.list_libraries
        setup = self._runtimes.setup
        libraries = machine.loaded_libraries(setup.library, setup.build_libraries) if wanted else ()
        self._send(libraries, self._batch.unmapped and not heap.start_unmapping())

    def _send(self, libraries: Sequence[str] = (), heap_failed: bool = False) -> None:
        stages = {state.stage: state.answer() for state in self._states}
        answer = Answer(self._index, stages, libraries, heap_failed)
        for piece in messages.encode(answer, self._tensors.parts):
            self._shared.answers.write(piece)

    def _enter(self, state: _StageState, phase: Phase) -> None:
        """Starts the clock for a load or a step."""
        self._shared.enter(self._index, state.stage, phase, self._task.seconds)
        is_new, state.phase = phase != state.phase, phase
        # A death is confirmed with the task alone, so only a first task has to leave a trail.
        if is_new and self._index == 0:
            self._send()

    def _loader(self, state: _StageState) -> Callable[[Task], Session]:
        setup, front_end, tflite = self._runtimes
        if state.stage == "target":
            if self._load_on_target is None:
                self._enter(state, "setup")
                backend, options = self._batch.backend, given(self._batch.options)
                self._load_on_target = front_end.open_backend(setup, tflite, backend, options)
                if self._batch.unmapped:
                    heap.start_unmapping()
            return self._load_on_target
        if tflite is None:
            raise ImportError("the target's Python has no TFLite interpreter")
        return tflite.reference if state.stage == "reference" else tflite.host

    def _attempt(self, state: _StageState) -> None:
        on_target = state.stage == "target"
        try:
            (self._check if self._task.check else self._load_and_step)(state)
        except Exception as error:
            # Keeps the frames alive: an interpreter that C++ threw through may not survive being freed.
            self._thrown.append(error)
            lines = [str(error).strip() or _unexplained(error, state.phase), self._shared.take_log()]
            state.message = "\n".join(filter(None, lines))
            state.outcome = "refused" if isinstance(error, Refused) else "error"
            state.problem = error.problem if isinstance(error, Unusable) else None
            if isinstance(error, MemoryError):
                state.problem = Problem("memory", state.message)
            self._tainted |= on_target and state.outcome == "error"
        else:
            log = self._shared.take_log()
            state.message = log if on_target else ""

    def _load_and_step(self, state: _StageState) -> None:
        load = self._loader(state)
        self._enter(state, "load")
        session = load(self._task)
        state.delegated = session.delegated
        steps = []
        for step in range(self._task.steps):
            self._enter(state, "invoke")
            steps.append(session.step(step))
        state.outputs = self._pack([_stack(output) for output in zip(*steps)], state.stage)
        state.unwritten = sorted(session.unwritten)
        if self._task.calls_subgraphs and state.stage == "target":
            self._enter(state, "load")
            state.nested = session.count_nested(lambda: self._enter(state, "invoke"))
        if self._batch.costed:
            state.cost = cost.measure(
                lambda: load(self._task), lambda phase: self._enter(state, phase), self._batch.timed
            )
        elif self._batch.timed:
            state.seconds = self._time(state, load, session)
        self._enter(state, "unload")
        del session

    def _check(self, state: _StageState) -> None:
        """A batch of checks is of one model."""
        load, tflite = self._loader(state), self._runtimes.tflite
        if tflite is None:
            raise ImportError("the target's Python has no TFLite interpreter; install one there")
        if self._checker is None:
            reference = Reference(
                tflite, self._batch.backend, self._batch.options, self._runtimes.setup.front_end
            )
            self._checker = Checker(self._task.model, load, reference)
        self._enter(state, "load")
        steps, state.stepwise = self._checker.check(self._task, lambda: self._enter(state, "invoke"))
        state.outputs = self._pack([_stack(output) for output in zip(*steps)], state.stage)
        self._enter(state, "unload")

    def _time(
        self, state: _StageState, load: Callable[[Task], Session], warm: Session
    ) -> tuple[float, float]:
        """The seconds that a load and an inference take, now that each has been done once."""
        self._enter(state, "invoke")
        watch = machine.Stopwatch()
        warm.invoke()
        inference = watch.seconds()
        self._enter(state, "load")
        watch = machine.Stopwatch()
        second = load(self._task)
        loading = watch.seconds()
        del second
        return loading, inference

    def _pack(self, outputs: list[Array], stage: Stage) -> list[Any]:
        """An output that is the golden, bit for bit, travels as None."""
        goldens, limits = self._task.goldens, self._task.limits
        places: list[Any] = []
        for position, output in enumerate(outputs):
            comparable = position < len(goldens) and _same_form(output, goldens[position])
            if comparable and output.tobytes() == goldens[position].tobytes():
                places.append(None)
                continue
            places.append(self._tensors.add_array(output))
            # No verdict, only a reason not to trust this process with another case.
            if stage == "target" and not self._task.check:
                self._tainted |= not (comparable and _near(output, goldens[position], limits[position]))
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


def _same_form(output: Array, golden: Array) -> bool:
    return output.shape == golden.shape and output.dtype == golden.dtype


def _near(output: Array, golden: Array, limit: float) -> bool:
    return bool(np.abs(np.subtract(output, golden, dtype="d")).max(initial=0) <= limit)


def _stack(steps: tuple[Array, ...]) -> Array:
    return with_plain_bools(steps[0][None] if len(steps) == 1 else np.stack(steps))

"""The controller's end of a worker: starts it in a target's Python, and exchanges frames with it."""

import contextlib
import io
import json
import os
import select
import shlex
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import resources
from typing import Any, Literal, NamedTuple

from armnn_golden.case import Array
from armnn_golden.errors import GoldenError
from armnn_runner import worker
from armnn_runner.targets.options import BACKENDS_PATH
from armnn_runner.targets.target import Target
from armnn_runner.worker import wire

INTERPRETER_VARIABLE = "ARMNN_GOLDEN_INTERPRETER"
# A delegate is built for one TFLite version, and a Python that still has tflite-runtime has it for that.
INTERPRETERS = ("tflite_runtime", "ai_edge_litert")
# A working supervisor is never this quiet: it sends heartbeats.
_SILENCE_SECONDS = 120
# Fresh and freed memory then hold floats of ordinary size, not what an earlier case left there. So code
# that reads such memory is wrong every time, rather than right by luck or wrong only in some order.
_HEAP = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=63"}
_READY = b"\narmnn-golden worker\n"

# Nothing has to be installed on the target: the worker's modules arrive on standard input.
_BOOTSTRAP = f"""
import json, os, signal, sys, types
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = filter(None, sys.path)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
replies = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
replies.write({_READY!r})
setup, sources = json.loads(sys.stdin.buffer.readline())
for name, source in sources:
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, name, "exec"), module.__dict__)
module.serve(setup, replies)
"""


class WorkerLost(GoldenError):
    """The worker could not be started or reached. That says nothing about any case."""


class Task(NamedTuple):
    model: bytes
    inputs: Mapping[int, Array]
    state: Mapping[int, Array]
    seconds: float
    """How long a load, or one step, may take."""
    goldens: Sequence[Array] = ()
    limits: Sequence[float] = ()
    operator_count: int = 0


class Death(NamedTuple):
    job: int
    stage: str
    phase: str
    outcome: Literal["crash", "timeout"]
    message: str


@dataclass(frozen=True)
class Reply:
    answers: list[tuple[dict[str, Any], bytes]]
    """For the first questions, at least one: a child stops early rather than go on in a doubtful state.
    The answer for a job that it died in is incomplete."""
    death: Death | None


class WorkerConnection:
    """Starts at once and in the background; the first use waits for it."""

    def __init__(self, target: Target, interpreters: Sequence[str] = ()) -> None:
        self.target = target
        chosen = os.environ.get(INTERPRETER_VARIABLE, "").replace("-", "_").split()
        self._setup = {
            "front_end": target.front_end,
            "library": target.library,
            "plug_ins": target.options.get(BACKENDS_PATH),
            "interpreters": interpreters or chosen or INTERPRETERS,
        }
        self._start(preload=True)

    def _start(self, preload: bool) -> None:
        target, folder = self.target, resources.files(worker)
        sources = [("armnn_runner", ""), (worker.__name__, "")] + [
            (f"{worker.__name__}.{name}", folder.joinpath(f"{name.replace('.', '/')}.py").read_text("utf-8"))
            for name in worker.MODULES
        ]
        # ssh joins its arguments and gives them to a shell.
        command = [*target.python, "-c", shlex.quote(_BOOTSTRAP) if target.remote else _BOOTSTRAP]
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                bufsize=0,
                env={**_HEAP, **os.environ},
            )
        except OSError as error:
            self._log.close()
            raise WorkerLost(f"target {target.name}: cannot start {command[0]}: {error.strerror}") from None
        assert self._process.stdin and self._process.stdout
        self._to, self._from = self._process.stdin, self._process.stdout
        os.set_blocking(self._to.fileno(), False)
        self._started = False
        self._write([json.dumps([{**self._setup, "preload": preload}, sources]).encode() + b"\n"])

    @cached_property
    def hello(self) -> dict[str, Any]:
        """The target's machine and interpreter."""
        hello = self._greeting()
        if hello.pop("threaded"):
            self.close()
            self._start(preload=False)
            self._greeting()
        self._started = True
        return hello

    def _greeting(self) -> dict[str, Any]:
        # A login script may have printed something first.
        noise = b""
        while not noise.endswith(_READY):
            noise = noise[-len(_READY) :] + self._read(1)
        hello: dict[str, Any] = self._receive()[0]
        if "problem" in hello:
            raise WorkerLost(f"target {self.target.name}: {hello['problem']}; {_remedy(hello['problem'])}")
        return hello

    @cached_property
    def emulated(self) -> bool:
        return self.target.emulated or bool(self.hello["emulated"])

    def ask(self, questions: Sequence[Task], settings: Mapping[str, Any]) -> Reply:
        """Has a fresh child answer the questions; `settings` are those that worker.child reads."""
        blob, jobs = wire.Blob(), []
        model, place = None, [0, 0]
        for question in questions:
            if question.model is not model:
                model, place = question.model, blob.add(question.model)
            inputs = [(position, blob.add_array(array)) for position, array in question.inputs.items()]
            state = [(tensor, blob.add_array(array)) for tensor, array in question.state.items()]
            goldens = [blob.add_array(array) for array in question.goldens]
            jobs.append(
                (place, inputs, state, goldens, question.limits, question.operator_count, question.seconds)
            )
        defaults = {"lifetime": 2.0, "timed": False, "libraries": False, "check_exit": False}
        header, data = self._exchange({**defaults, **settings, "jobs": jobs}, blob.parts)
        death = Death(**header["death"]) if header["death"] else None
        answers: dict[int, tuple[dict[str, Any], bytes]] = {death.job: ({}, b"")} if death else {}
        read = io.BytesIO(data).read
        with contextlib.suppress(wire.TornFrame, wire.DamagedFrame):
            while True:
                answer = wire.read_frame(read)
                answers[answer[0]["job"]] = answer
        if not answers or sorted(answers) != list(range(len(answers))):
            raise self._lost("its answers were garbled")
        return Reply([answers[job] for job in range(len(answers))], death)

    def hashes(self, paths: Iterable[str]) -> dict[str, str]:
        return dict(self._exchange({"hash": sorted(paths)}, [])[0])

    def _exchange(self, header: Mapping[str, Any], parts: Sequence[bytes]) -> tuple[Any, bytes]:
        self.hello  # noqa: B018
        self._write(wire.frame(header, parts))
        while "busy" in (reply := self._receive())[0]:
            pass
        return reply

    def _receive(self) -> tuple[Any, bytes]:
        try:
            return wire.read_frame(self._read)
        except wire.DamagedFrame:
            raise self._lost("its reply was garbled") from None

    def _wait(self, pipe: Any, event: int) -> None:
        poll = select.poll()
        poll.register(pipe, event)
        if not poll.poll(_SILENCE_SECONDS * 1000):
            raise self._lost(f"silent for {_SILENCE_SECONDS} s")

    def _read(self, size: int) -> bytes:
        chunks = []
        while size:
            self._wait(self._from, select.POLLIN)
            chunks.append(os.read(self._from.fileno(), min(size, 1 << 20)))
            if not chunks[-1]:
                raise self._lost()
            size -= len(chunks[-1])
        return b"".join(chunks)

    def _write(self, pieces: Iterable[bytes]) -> None:
        for whole in pieces:
            piece = memoryview(whole)
            while piece:
                self._wait(self._to, select.POLLOUT)
                try:
                    piece = piece[os.write(self._to.fileno(), piece) :]
                except BlockingIOError:
                    continue
                except BrokenPipeError:
                    raise self._lost() from None

    def _lost(self, cause: str = "") -> WorkerLost:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(0 if cause else 2)
        self._log.seek(0)
        last_words = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        cause = cause or "".join(last_words) or f"exit status {self._process.returncode}"
        self.interrupt()
        if self._started:
            return WorkerLost(f"lost the connection to target {self.target.name} ({cause})")
        python = shlex.join(self.target.python)
        return WorkerLost(f"target {self.target.name}: its Python ({python}) did not start: {cause}")

    def interrupt(self) -> None:
        """Ends the worker now. Another thread that waits for it gets WorkerLost."""
        self._process.kill()

    def close(self) -> None:
        self._to.close()
        self.interrupt()
        self._process.wait()
        self._from.close()
        self._log.close()


def _remedy(problem: str) -> str:
    if "no TFLite interpreter" in problem:
        return "install tflite-runtime or ai-edge-litert in that Python"
    if "pyarmnn" in problem:
        return "install PyArmNN in that Python, or use a delegate"
    if "external delegate" in problem:
        return "name Arm NN's libarmnnDelegate.so (the opaque delegate cannot be loaded from Python)"
    return "check the path, that it is built for this machine, and that LD_LIBRARY_PATH finds what it needs"

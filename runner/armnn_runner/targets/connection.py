"""The controller's end of a worker: starts it in a target's Python, and exchanges frames with it."""

import contextlib
import io
import json
import os
import select
import shlex
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from armnn_golden.errors import GoldenError
from armnn_runner import worker
from armnn_runner.targets import heap
from armnn_runner.targets.memory import OutOfMemory, shortage
from armnn_runner.targets.options import BACKENDS_PATH, implied_options
from armnn_runner.targets.target import Target
from armnn_runner.worker import messages, wire
from armnn_runner.worker.messages import (
    Answer,
    Batch,
    BatchEnd,
    Busy,
    Death,
    Hashes,
    HashFiles,
    Hello,
    Problem,
    Setup,
    Task,
)

INTERPRETER_VARIABLE = "ARMNN_GOLDEN_INTERPRETER"
# A delegate is built for one TFLite version, and a Python that still has tflite-runtime has it for that.
INTERPRETERS = ("tflite_runtime", "ai_edge_litert", "tensorflow")
# A working supervisor is never this quiet: it sends heartbeats.
_SILENCE_SECONDS = 120
_READY = b"\narmnn-golden worker\n"

# Nothing has to be installed on the target: the worker's modules arrive on standard input.
_BOOTSTRAP = f"""
import importlib.util, json, os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = filter(None, sys.path)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
replies = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
replies.write({_READY!r})
setup, sources = json.loads(sys.stdin.buffer.readline())
class Importer:
    def find_spec(self, name, path=None, target=None):
        return importlib.util.spec_from_loader(name, self, is_package=True) if name in sources else None
    def create_module(self, spec):
        return None
    def exec_module(self, module):
        exec(compile(sources[module.__name__], module.__name__, "exec"), module.__dict__)
sys.meta_path.insert(0, Importer())
importlib.import_module("armnn_runner.worker.supervisor").serve(setup, replies)
"""


class WorkerLost(GoldenError):
    """The worker could not be started or reached. That says nothing about any case."""


class MemoryNotChecked(GoldenError):
    """The worker was to unmap freed memory, and does not. That says nothing about any case."""


@dataclass(frozen=True)
class Reply:
    answers: list[tuple[Answer, bytes]]
    """With their data, for the first tasks and at least one: a child stops early rather than go on in a
    doubtful state. The answer for a task that it died in is incomplete."""
    death: Death | None


@cache
def _sources() -> dict[str, str]:
    """The source of each of the worker's modules, by name."""
    folder = Path(worker.__file__).parent
    sources = {"armnn_runner": ""}
    for path in folder.rglob("*.py"):
        name = ".".join([worker.__name__, *path.relative_to(folder).with_suffix("").parts])
        sources[name.removesuffix(".__init__")] = path.read_text("utf-8")
    return sources


class WorkerConnection:
    """Starts the worker at once and in the background; the first use waits for it."""

    def __init__(self, target: Target, interpreters: Sequence[str] = ()) -> None:
        self.target = target
        chosen = os.environ.get(INTERPRETER_VARIABLE, "").replace("-", "_").split()
        self._setup = Setup(
            front_end=target.front_end.name,
            needs_interpreter=target.front_end.falls_back,
            interpreters=interpreters or chosen or target.front_end.interpreters or INTERPRETERS,
            library=target.library,
            plug_ins=target.options.get(BACKENDS_PATH),
            preload=True,
            plug_ins_are_default=target.plug_ins_are_default,
        )
        self._start(self._setup)

    def _start(self, setup: Setup) -> None:
        target = self.target
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        program = heap.restart_under(heap.FILLED) + _BOOTSTRAP
        try:
            self._process = target.start(program, {heap.VARIABLE: heap.FILLED}, self._log)
        except OSError as error:
            self._log.close()
            raise WorkerLost(
                f"target {target.name}: cannot start {target.python[0]}: {error.strerror}"
            ) from None
        assert self._process.stdin and self._process.stdout
        self._to, self._from = self._process.stdin, self._process.stdout
        os.set_blocking(self._to.fileno(), False)
        self._started = False
        self._write([json.dumps([setup, _sources()]).encode() + b"\n"])

    @cached_property
    def hello(self) -> Hello:
        """The target's machine and interpreter."""
        hello = self._greeting()
        if hello.threaded:
            # Each child then loads Arm NN for itself.
            self.close()
            self._start(self._setup._replace(preload=False))
            self._greeting()
        self._started = True
        return hello

    @cached_property
    def found_target(self) -> Target:
        """The target, with the delegate and the plug-ins that the worker found for it."""
        files = self.hello.files
        options = {key: value for key, value in self.target.options.items() if key != BACKENDS_PATH}
        if files.plug_ins:
            options[BACKENDS_PATH] = files.plug_ins
        options |= implied_options(options, self.hello.armnn_version)
        return replace(self.target, library=files.delegate, options=options)

    def _greeting(self) -> Hello:
        # A login script may have printed something first.
        noise = b""
        while not noise.endswith(_READY):
            noise = noise[-len(_READY) :] + self._read(1)
        greeting: Hello | Problem = self._receive()[0]
        if isinstance(greeting, Problem):
            remedy = self.target.front_end.remedies[greeting.kind]
            raise WorkerLost(f"target {self.target.name}: {greeting.text}; {remedy}")
        return greeting

    @cached_property
    def emulated(self) -> bool:
        return self.target.emulated or self.hello.emulated

    def run(self, batch: Batch, tasks: Sequence[Task]) -> Reply:
        """Has a fresh child run the tasks."""
        blob = wire.Blob()
        batch = batch._replace(setup_seconds=tasks[0].seconds, tasks=messages.pack_tasks(tasks, blob))
        end: BatchEnd
        end, data = self._exchange(batch, blob.parts)
        answers = {end.death.task: (Answer(end.death.task, {}), b"")} if end.death else {}
        answers.update((answer.task, (answer, tensors)) for answer, tensors in _whole_answers(data))
        if not answers or sorted(answers) != list(range(len(answers))):
            raise self._lost("its answers were garbled")
        if end.short_of_mappings:
            raise self._unchecked(
                "a model needs nearly as many mappings as the kernel allows; "
                "raise the limit there, as with 'sysctl vm.max_map_count=1000000'"
            )
        if any(answer.heap_failed for answer, _ in answers.values()):
            raise self._unchecked(
                "its Python keeps freed memory mapped; it needs glibc 2.26 or later as the allocator, "
                f"and {heap.VARIABLE} left unset"
            )
        ordered = [answers[task] for task in range(len(answers))]
        for task, (answer, _) in enumerate(ordered):
            if cause := shortage(answer, end):
                # After other tasks it had less room than it will have as the first of a fresh child.
                if task:
                    return Reply(ordered[:task], None)
                raise OutOfMemory(
                    f"target {self.target.name} ran out of memory ({cause}); "
                    "free some there, or run fewer jobs or a smaller model"
                )
        return Reply(ordered, end.death)

    def hashes(self, paths: Iterable[str]) -> dict[str, str]:
        reply: Hashes = self._exchange(HashFiles(sorted(paths)), [])[0]
        return dict(reply.sha256)

    def _exchange(self, request: Batch | HashFiles, data: Sequence[bytes]) -> tuple[Any, bytes]:
        self.hello  # noqa: B018
        self._write(messages.encode(request, data))
        while True:
            reply, reply_data = self._receive()
            if not isinstance(reply, Busy):
                return reply, reply_data

    def _receive(self) -> tuple[Any, bytes]:
        try:
            header, data = wire.read_frame(self._read)
        except wire.DamagedFrame:
            raise self._lost("its reply was garbled") from None
        return messages.decode(header), data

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

    def _unchecked(self, cause: str) -> MemoryNotChecked:
        return MemoryNotChecked(f"target {self.target.name}: cannot check memory: {cause}")

    def interrupt(self) -> None:
        """Ends the worker now. Another thread that waits for it gets WorkerLost."""
        self._process.kill()

    def close(self) -> None:
        self._to.close()
        self.interrupt()
        self._process.wait()
        self._from.close()
        self._log.close()


def _whole_answers(data: bytes) -> Iterator[tuple[Answer, bytes]]:
    """A child that dies can leave its last frame unfinished."""
    read = io.BytesIO(data).read
    with contextlib.suppress(wire.TornFrame, wire.DamagedFrame):
        while True:
            header, tensors = wire.read_frame(read)
            yield messages.decode(header), tensors

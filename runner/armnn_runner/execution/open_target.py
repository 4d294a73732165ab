"""A target, started and probed: the backends that work on it, and what it is made of."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from armnn_golden.backends import KNOWN
from armnn_golden.case import Case
from armnn_golden.errors import GoldenError
from armnn_golden.messages import program
from armnn_golden.policy import Policy, load_policy
from armnn_golden.spelling import nearest
from armnn_runner.execution.backend_runner import BackendRunner, Lessons
from armnn_runner.execution.examining.memory_check import one_of_each_model
from armnn_runner.execution.examining.observe import observe_cases
from armnn_runner.execution.probe import Probe, probe
from armnn_runner.faults.declared import Fault, declared_faults
from armnn_runner.targets import install
from armnn_runner.targets.abi import release_of
from armnn_runner.targets.connection import WorkerConnection
from armnn_runner.targets.front_end import DELEGATE, PYARMNN
from armnn_runner.targets.lookup import backends_to_try, find_target, known_targets
from armnn_runner.targets.options import backend_names, options_for
from armnn_runner.targets.target import Target
from armnn_runner.verdicts.judge import Result
from armnn_runner.verdicts.known_faults import faults_of

_MADE_UP_BACKEND = "NoSuchBackend"


@dataclass(frozen=True)
class RunSettings:
    """How to run cases, whichever they are."""

    target: Target
    backends: Sequence[str] = ()
    """Empty for each that works."""
    policy: Policy = field(default_factory=load_policy)
    timeout: float | None = None
    check_memory: bool | None = None
    """Whether cases run with freed memory unmapped. None runs each model once more, in that way."""

    def start_worker(self) -> WorkerConnection:
        return WorkerConnection(self.target)


def probe_runner(worker: WorkerConnection, backend: str) -> BackendRunner:
    # Under the default policy: a user's rules are about their cases, and have not matched one yet.
    return BackendRunner(worker, backend, options_for(worker.found_target.options, backend), load_policy())


def probe_backend(worker: WorkerConnection, backend: str) -> Probe:
    found = probe(probe_runner(worker, backend))
    if found.usable and worker.target.front_end is DELEGATE:
        _prove_armnn(worker)
    if found.kind == "no_backend" and backend not in KNOWN and (meant := _meant(worker, backend)):
        raise GoldenError(f"unknown backend {backend!r}; did you mean '{meant}'?")
    return found


def _prove_armnn(worker: WorkerConnection) -> None:
    """By what it does, since a static build has no libarmnn to be known by. Another delegate would run
    every case on its own kernels, under the name of any backend."""
    if probe(probe_runner(worker, _MADE_UP_BACKEND)).usable:
        raise GoldenError(
            f"{worker.found_target.library} is not Arm NN's delegate: it runs a model on the made-up backend "
            f"{_MADE_UP_BACKEND}, which Arm NN refuses; name libarmnnDelegate.so or its build's folder, "
            "or test this one with --external-delegate"
        )


def _meant(worker: WorkerConnection, backend: str) -> str | None:
    """A plug-in is named VENDOR_BACKEND_backend.so, which tells how a vendor spells its backend."""
    files = map(os.path.basename, worker.hello.files.libraries)
    plug_ins = [name.split("_")[1] for name in files if "_backend.so" in name]
    return nearest(backend, [name for name in (*KNOWN, *plug_ins) if name != backend])


def describe_armnn(worker: WorkerConnection, probes: Sequence[Probe]) -> dict[str, Any]:
    libraries = worker.hashes({path for each in probes for path in each.libraries})
    version = worker.hello.armnn_version or "unknown"
    return {"version": version, "release": release_of(version), "libraries": libraries}


class OpenTarget:
    def __init__(self, worker: WorkerConnection, settings: RunSettings) -> None:
        self.worker, self.settings = worker, replace(settings, target=worker.found_target)
        self._lessons: dict[tuple[int, str], Lessons] = {}
        asked = backend_names(settings.backends)
        probes = [probe_backend(worker, backend) for backend in backends_to_try(settings.target, asked)]
        self.probes = {each.backend: each for each in probes if each.usable}
        self.left_out = {each.backend: each.problem for each in probes if not each.usable}
        if not self.probes or (asked and self.left_out):
            raise self._refusal(next(each for each in probes if not each.usable), asked)
        if settings.check_memory:
            # So that a target that cannot do it is refused before anything is written.
            probe(probe_runner(worker, self.backends[0]).unmapping())

    def _refusal(self, failed: Probe, asked: Sequence[str]) -> GoldenError:
        usual = self.settings.target.backends
        others = [b for b in usual if asked and b not in asked and probe_backend(self.worker, b).usable]
        working = ", ".join(backend_names([*self.probes, *others])) or "none"
        name = self.settings.target.name
        return GoldenError(
            f"backend {failed.backend} does not work in target {name}: {failed.problem} "
            f"(backends that work: {working}); see '{program()} targets check {self.settings.target.flags}'"
        )

    @property
    def backends(self) -> tuple[str, ...]:
        return tuple(self.probes)

    @property
    def dies_at_exit(self) -> list[str]:
        return [backend for backend, found in self.probes.items() if not found.exits_cleanly]

    def known_faults(self, backend: str | None = None) -> list[Fault]:
        release = release_of(self.worker.hello.armnn_version or "unknown")
        return faults_of(self.settings.target.front_end.name, release, backend)

    def runner(
        self, backend: str, worker: WorkerConnection | None = None, *, timed: bool = False
    ) -> BackendRunner:
        """A runner on this worker, or on another worker of the same target."""
        settings, exits_cleanly = self.settings, self.probes[backend].exits_cleanly
        options = options_for(settings.target.options, backend)
        runner = BackendRunner(worker or self.worker, backend, options, settings.policy, settings.timeout)
        runner = replace(runner, timed=timed, check_exit=exits_cleanly, lessons=self._lessons)
        return runner.unmapping() if settings.check_memory else runner

    def results(self, cases: Sequence[Case], backend: str, *, costed: bool = False) -> list[Result]:
        """Runs and judges cases that need not be in a store. Their ids must differ.

        If `costed`, the first has its time and memory measured.
        """
        runner = self.runner(backend)
        prepared = [runner.prepare(case.entry(), case) for case in cases]
        entries = [each.blank.case for each in prepared] if self.settings.check_memory is None else []
        batches = observe_cases(runner, prepared, one_of_each_model(entries))
        records = {record.case.id: record for batch in batches for record in batch}
        if costed:
            records[cases[0].id] = runner.with_cost(prepared[0], records[cases[0].id])
        return [runner.judge(records[case.id]) for case in cases]


@contextmanager
def open_target(settings: RunSettings) -> Iterator[OpenTarget]:
    with closing(settings.start_worker()) as worker:
        yield OpenTarget(worker, settings)


def faults_of_target(name: str | None) -> list[Fault]:
    """All without a name. A release that `targets install` knows need not be installed."""
    if name is None:
        return list(declared_faults().values())
    if name.removesuffix("-arm64") in install.NAMES and name not in known_targets():
        front_end, release, *_ = name.split("-")
        return faults_of(PYARMNN.name if front_end == PYARMNN.name else DELEGATE.name, release)
    with open_target(RunSettings(find_target(name))) as opened:
        present = {fault for backend in opened.backends for fault in opened.known_faults(backend)}
        return [fault for fault in opened.known_faults() if fault in present]

"""A target, started and probed: the benches that work on it, and what it is made of."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from armnn_golden.case import BACKENDS, Case
from armnn_golden.errors import GoldenError
from armnn_golden.policy import Policy, load_policy
from armnn_golden.tomlfile import spell, suggest
from armnn_runner.bench import Bench
from armnn_runner.connection import Worker
from armnn_runner.isolation import examine
from armnn_runner.judge import Result
from armnn_runner.options import options_for
from armnn_runner.probe import Probe, probe
from armnn_runner.target import Target

# Arm NN's version is an ABI number, which need not tell releases apart.
_RELEASES = {"22.0": "20.08", "32.0": "23.02 or 23.05", "33.0": "23.08"}


@dataclass(frozen=True)
class Setup:
    """How to run cases, whichever they are."""

    target: Target
    backends: Sequence[str] = ()
    """None means each that works."""
    policy: Policy = field(default_factory=load_policy)
    timeout: float | None = None


def backend_names(words: Sequence[str]) -> tuple[str, ...]:
    for word in words:
        if not spell(word, BACKENDS):
            raise GoldenError(
                f"unknown backend {word!r}; {suggest(word, BACKENDS)} (give --backend once for each)"
            )
    return tuple(backend for backend in BACKENDS if any(spell(word, [backend]) for word in words))


def probe_backend(worker: Worker, backend: str) -> Probe:
    # Under the default policy: a user's rules are about their cases, and have not matched one yet.
    return probe(Bench(worker, backend, options_for(worker.target.options, backend), load_policy()))


def describe_armnn(worker: Worker, probes: Sequence[Probe]) -> dict[str, Any]:
    libraries = worker.hashes({path for each in probes for path in each.libraries})
    sonames = (re.fullmatch(r"libarmnn\.so\.([0-9.]+)", os.path.basename(path)) for path in libraries)
    version = worker.hello.get("armnn") or next((found[1] for found in sonames if found), "unknown")
    release = _RELEASES.get(".".join(version.split(".")[:2]), "")
    return {"version": version, "release": release, "libraries": libraries}


class Rig:
    def __init__(self, worker: Worker, setup: Setup) -> None:
        self.worker, self.setup = worker, setup
        asked = backend_names(setup.backends)
        probes = [probe_backend(worker, backend) for backend in asked or BACKENDS]
        self.probes = {each.backend: each for each in probes if each.usable}
        self.left_out = {each.backend: each.problem for each in probes if not each.usable}
        if not self.probes or (asked and self.left_out):
            raise self._refusal(next(each for each in probes if not each.usable), asked)

    def _refusal(self, failed: Probe, asked: Sequence[str]) -> GoldenError:
        others = [b for b in BACKENDS if asked and b not in asked and probe_backend(self.worker, b).usable]
        working = ", ".join(sorted([*self.probes, *others], key=BACKENDS.index)) or "none"
        name = self.setup.target.name
        return GoldenError(
            f"backend {failed.backend} does not work in target {name}: {failed.problem} "
            f"(backends that work: {working}); see 'armnn-golden targets check {self.setup.target.flags}'"
        )

    @property
    def backends(self) -> tuple[str, ...]:
        return tuple(self.probes)

    @property
    def dies_at_exit(self) -> list[str]:
        return [backend for backend, found in self.probes.items() if not found.exits_cleanly]

    def bench(self, backend: str, worker: Worker | None = None, *, timed: bool = False) -> Bench:
        """A bench on this rig's worker, or on another worker of the same target."""
        options = options_for(self.setup.target.options, backend)
        bench = Bench(worker or self.worker, backend, options, self.setup.policy, self.setup.timeout)
        return replace(bench, timed=timed, check_exit=self.probes[backend].exits_cleanly)

    def results(self, cases: Sequence[Case], backend: str) -> list[Result]:
        """Runs and judges cases that need not be in a store. Their ids must differ."""
        bench = self.bench(backend)
        trials = [bench.trial(case.entry(), case) for case in cases]
        records: Mapping[str, Any] = {
            record.case.id: record for some in examine(bench, trials, lambda _: False) for record in some
        }
        return [bench.judge(records[case.id]) for case in cases]


@contextmanager
def open_rig(setup: Setup) -> Iterator[Rig]:
    with closing(Worker(setup.target)) as worker:
        yield Rig(worker, setup)

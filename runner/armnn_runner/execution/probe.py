"""Proves a backend by running a model on it, since Arm NN lists backends that cannot run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib import resources

import numpy as np

from armnn_golden.case import Case
from armnn_runner.execution.backend_runner import BackendRunner
from armnn_runner.verdicts.judge import Result
from armnn_runner.worker.messages import Problem

_REMEDIES = {
    "CpuRef": "build Arm NN with -DARMNNREF=1, or pass --option dynamic-backends-path=DIR if it is a plug-in",
    "CpuAcc": "it needs an Arm CPU, and Arm NN built with "
    "-DARMCOMPUTENEON=1 or --option dynamic-backends-path=DIR",
    "GpuAcc": "it needs an OpenCL driver with a GPU that this user may open, and Arm NN built with "
    "-DARMCOMPUTECL=1 or --option dynamic-backends-path=DIR",
}


@dataclass(frozen=True)
class Probe:
    backend: str
    usable: bool
    """A model ran. Whether it ran well is for a run to find out, and to fail on."""
    problem: str
    """Empty if the backend computed a right answer."""
    remedy: str
    exits_cleanly: bool = True
    libraries: tuple[str, ...] = ()


def _cases() -> Iterator[Case]:
    """Two operators, so that a fault in one is not taken for a missing backend."""
    a = np.linspace(-2, 2, 16, dtype=np.float32).reshape(1, 1, 2, 2, 4)
    for name, inputs, output in (("add", (a, a * a), a + a * a), ("relu", (a,), np.maximum(a, 0))):
        model = (resources.files("armnn_artifacts") / "probes" / f"{name}.tflite").read_bytes()
        yield Case(
            f"probe/{name}", model, dict(enumerate(inputs)), (output,), (name.upper(),), "elementwise", (0,)
        )


def probe(runner: BackendRunner) -> Probe:
    found = []
    for case in _cases():
        prepared = runner.prepare(case.entry(), case)
        batch = runner.run([prepared], ["target"], list_libraries=True)
        dies_at_exit = bool(batch.death and batch.death.phase == "exit")
        if dies_at_exit:
            batch = replace(runner, check_exit=False).run([prepared], ["target"], list_libraries=True)
        result = runner.judge(batch.records[0])
        ran = bool(result.attempt and result.attempt.outcome == "ran")
        problem, remedy = _diagnose(result, batch.problem)
        found.append(Probe(runner.backend, ran, problem, remedy, not dies_at_exit, tuple(batch.libraries)))
        if result.status == "pass":
            return found[-1]
        if result.attempt and result.attempt.phase == "setup":
            break
    return max(found, key=lambda each: each.usable)


def _diagnose(result: Result, problem: Problem | None) -> tuple[str, str]:
    """What is wrong, and the remedy."""
    if result.status == "pass":
        return "", ""
    remedy = _REMEDIES[result.record.backend]
    if problem and problem.kind == "bad_option":
        return problem.text, "correct or remove that option"
    if problem and problem.kind == "no_backend":
        return "this Arm NN does not have it", remedy
    message = " ".join(result.attempt.message.split()) if result.attempt else ""
    operator = result.record.case.operators[0]
    return f"a float32 {operator} gave {result.status}" + (f" ({message[:300]})" if message else ""), remedy

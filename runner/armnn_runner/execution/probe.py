"""Proves a backend by running a model on it, since Arm NN lists backends that cannot run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import resources

import numpy as np

from armnn_golden.case import Array, Case, ToleranceClass
from armnn_runner.execution.backend_runner import BackendRunner
from armnn_runner.targets.front_end import EXTERNAL, FrontEnd
from armnn_runner.verdicts.judge import Result
from armnn_runner.worker.messages import Problem, ProblemKind

_REMEDIES = {
    "CpuRef": "build Arm NN with -DARMNNREF=1, or pass --option dynamic-backends-path=DIR if it is a plug-in",
    "CpuAcc": "it needs an Arm CPU, and Arm NN built with "
    "-DARMCOMPUTENEON=1 or --option dynamic-backends-path=DIR",
    "GpuAcc": "it needs an OpenCL driver with a GPU that this user may open, and Arm NN built with "
    "-DARMCOMPUTECL=1 or --option dynamic-backends-path=DIR",
}
_VENDORS_REMEDY = (
    "check the name's letter case, and that its driver loads; it has to be built into Arm NN, "
    "or be a plug-in beside the delegate or in --option dynamic-backends-path=DIR"
)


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
    kind: ProblemKind | None = None
    """Of the problem, if the worker knew it."""


def _case(name: str, inputs: Sequence[Array], output: Array, tolerance: ToleranceClass) -> Case:
    model = (resources.files("armnn_artifacts") / "probes" / f"{name}.tflite").read_bytes()
    quanta = (int(output.dtype.kind == "i"),)
    return Case(
        f"probe/{name}", model, dict(enumerate(inputs)), (output,), (name.upper(),), tolerance, quanta
    )


def _per_channel_case() -> Case:
    """A 1x1 convolution whose results are all whole steps, so that no rounding enters."""
    pixels = np.arange(-16, 16, 4, dtype=np.int8).reshape(1, 1, 2, 2, 2)
    weights = np.array([[1, 2], [3, -1]]) * np.array([[0.25], [0.5]])
    output = (pixels @ weights.T).astype(np.int8)
    return _case("conv_2d", [pixels], output, "accumulating")


def _cases() -> Iterator[Case]:
    """Several, so that a fault in one operator, or an NPU's lack of floats, is not taken for no backend."""
    a = np.linspace(-2, 2, 16, dtype=np.float32).reshape(1, 1, 2, 2, 4)
    yield _case("add", [a, a * a], a + a * a, "elementwise")
    yield _case("relu", [a], np.maximum(a, 0), "elementwise")
    yield _per_channel_case()


def probe(runner: BackendRunner) -> Probe:
    found = []
    for case in _cases():
        outcome, result = _try(runner, case)
        if result.status == "pass":
            return outcome
        found.append(outcome)
        if result.attempt and result.attempt.phase == "setup":
            break
    return max(found, key=lambda each: each.usable)


def probe_per_channel(runner: BackendRunner) -> Probe:
    """Nearly every int8 model has such a convolution, and some interpreters spoil it for Arm NN."""
    return _try(runner, _per_channel_case())[0]


def _try(runner: BackendRunner, case: Case) -> tuple[Probe, Result]:
    prepared = runner.prepare(case.entry(), case)
    batch = runner.run([prepared], ["target"], list_libraries=True)
    dies_at_exit = bool(batch.death and batch.death.phase == "exit")
    if dies_at_exit:
        batch = replace(runner, check_exit=False).run([prepared], ["target"], list_libraries=True)
    result = runner.judge(batch.records[0])
    ran = bool(result.attempt and result.attempt.outcome == "ran")
    problem, remedy = _diagnose(result, batch.problem, runner.worker.target.front_end)
    kind = batch.problem.kind if batch.problem else None
    return Probe(runner.backend, ran, problem, remedy, not dies_at_exit, tuple(batch.libraries), kind), result


def _diagnose(result: Result, problem: Problem | None, front_end: FrontEnd) -> tuple[str, str]:
    """What is wrong, and the remedy."""
    if result.status == "pass":
        return "", ""
    remedy = _REMEDIES.get(result.record.backend, _VENDORS_REMEDY)
    if front_end is EXTERNAL:
        remedy = "check its options, its driver and its device, and that it is built for this interpreter"
    elif not front_end.is_armnn:
        remedy = "use an interpreter that is built with it, such as ai-edge-litert"
    if problem and problem.kind == "no_backend" and not front_end.is_armnn:
        return problem.text, "leave out --backend"
    if problem and problem.kind == "bad_option":
        return problem.text, "correct or remove that option"
    if problem and problem.kind == "no_backend":
        return "this Arm NN does not have it", remedy
    if problem and problem.kind == "bad_interpreter":
        return problem.text.partition("\n")[0], "use ai-edge-litert 2.1.4 or later, or tflite-runtime"
    message = " ".join(result.attempt.message.split()) if result.attempt else ""
    operator = result.record.case.operators[0]
    dtype = "per-channel int8" if result.record.goldens[0].quantum else "float32"
    return f"a {dtype} {operator} gave {result.status}" + (f" ({message[:300]})" if message else ""), remedy

"""Says where and how far a result's outputs are wrong."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from armnn_golden.case import DTYPE_NAMES, Array
from armnn_golden.diff import Deviation, comparable, errors
from armnn_golden.policy import Policy, Tolerance
from armnn_runner.runs.record import Attempt, Golden, Record, Stretch
from armnn_runner.verdicts.judge import Result, drift_limits, limits, stretch_limit, tolerance_of
from armnn_runner.verdicts.operators import OperatorResult

_SHOWN = 5

Value = bool | int | float | None


@dataclass(frozen=True)
class Element:
    step: int
    index: tuple[int, ...]
    target: Value
    golden: Value
    reference: Value


@dataclass(frozen=True)
class Failure:
    """One output that is out of tolerance."""

    output: int
    party: str
    """Whose output it is: "target", or "reference" where the live reference has drifted."""
    against: str
    """"golden" or "reference"."""
    kind: str
    """"shape", "unwritten", "values" or "bias"."""
    summary: str
    error: float
    limit: float
    rule: str
    wrong: int = 0
    total: int = 0
    steps: tuple[int, ...] = ()
    """The steps, from 0, with a wrong element. Of an operator, only the first."""
    worst: tuple[Element, ...] = ()
    errors: Array | None = field(default=None, repr=False, compare=False)
    """Each element's signed error, in the golden's shape."""
    limits: Array | None = field(default=None, repr=False, compare=False)
    """Each element's limit, likewise."""
    operators: tuple[int, ...] = ()
    """Where the fault is, if that is inside a model."""


def failures(result: Result, policy: Policy, options: Mapping[str, str]) -> list[Failure]:
    record, attempt = result.record, result.attempt
    suspects: list[tuple[str, Attempt, str, Sequence[Deviation]]] = []
    if attempt and attempt.outputs and result.status not in ("pass", "partial", "unsupported"):
        suspects.append(("target", attempt, "golden", attempt.to_golden))
        if result.reference == "agrees":
            suspects.append(("target", attempt, "reference", attempt.to_reference))
    if record.reference and result.reference == "drifted":
        suspects.append(("reference", record.reference, "golden", record.reference.to_golden))
    found: dict[tuple[str, int], Failure] = {}
    for party, suspect, against, measured in suspects:
        for position, deviation in enumerate(measured):
            failure = _examine(result, policy, options, position, party, suspect, against, deviation)
            if failure:
                found.setdefault((party, position), failure)
    return [
        *(_of_operator(each, record) for each in result.wrong_operators[:_SHOWN]),
        *found.values(),
        *(_of_stretch(each, record, policy, options) for each in result.wrong_stretches),
    ]


def _first_moved(record: Record) -> int:
    """The output that a fault inside the model is charged to."""
    moved = (n for attempt in record.attempts for n, each in enumerate(attempt.to_golden) if each.worst)
    return next(moved, 0)


def _of_operator(wrong: OperatorResult, record: Record) -> Failure:
    measured, steps = wrong.measured, len(record.goldens[0].values)
    amount = f"{wrong.error:.3g}{' steps' if measured.quantized else ''}"
    if wrong.step is None:
        kind, summary = "bias", f"operator {measured.place} has a mean signed error of {amount}"
    else:
        kind, summary = "values", f"operator {measured.place} is {amount} off"
    summary += " on the inputs that it got"
    if wrong.step is not None and steps > 1:
        summary += f", first at step {wrong.step + 1} of {steps}"
    who = _first_moved(record), "target", "reference"
    first = () if wrong.step is None else (wrong.step,)
    figures = wrong.error, wrong.limit, wrong.rule
    return Failure(*who, kind, summary, *figures, steps=first, operators=measured.path[:1])


def _of_stretch(stretch: Stretch, record: Record, policy: Policy, options: Mapping[str, str]) -> Failure:
    names = ", ".join(f"{index} {record.case.operators[index]}" for index in stretch.operators)
    amount = f"{stretch.error:.3g}{' steps' if stretch.quantized else ''}"
    if not stretch.operators:
        summary = (
            f"the model gave a result that is up to {amount} off what its operators give, but not each time"
        )
    elif len(stretch.operators) > 1:
        summary = f"operators {names} give a result that is up to {amount} off what they give one by one"
    else:
        summary = f"operator {names} gives a result that is up to {amount} off what it gives when all is kept"
    limit = stretch_limit(stretch, record, policy, options)
    rule = "the rounding of those operators, against the exposed twin"
    who = _first_moved(record), "target", "golden"
    return Failure(*who, "values", summary, stretch.error, limit, rule, operators=stretch.operators)


def _describe(outputs: Sequence[Array], position: int, record: Record) -> str:
    if len(outputs) != len(record.goldens):
        return f"one of {len(outputs)} outputs"
    return f"{DTYPE_NAMES[outputs[position].dtype]}{list(outputs[position].shape[1:])}"


def _examine(
    result: Result,
    policy: Policy,
    options: Mapping[str, str],
    position: int,
    party: str,
    suspect: Attempt,
    against: str,
    deviation: Deviation,
) -> Failure | None:
    record = result.record
    golden = record.goldens[position]
    tolerance = tolerance_of(record, golden.values, policy, options)
    limit = (drift_limits if party == "reference" else limits)(record, policy, options)[position]
    unwritten = position in suspect.unwritten
    if limit.allows(deviation) and not unwritten:
        return None
    who = position, party, against
    goldens = [each.values for each in record.goldens]
    wanted = (record.reference.outputs if record.reference and against == "reference" else goldens)[position]
    if len(suspect.outputs) != len(goldens) or not comparable(suspect.outputs[position], wanted):
        summary = (
            f"is {_describe(suspect.outputs, position, record)}, not {_describe(goldens, position, record)}"
        )
        return Failure(*who, "shape", summary, math.inf, 0.0, "shape and type must match exactly")
    own = golden.own
    actual = suspect.outputs[position]
    if own:
        actual, wanted = own.settled(actual, golden.values), own.settled(wanted, golden.values)
    error = errors(actual, wanted).reshape(wanted.shape)
    size, room = np.abs(error), np.broadcast_to(limit.by_element(own), error.shape)
    off = (size > room) | np.isinf(size) | unwritten
    # The wrong elements come first: a large error may be within a large element's limit.
    order = np.lexsort((-size.ravel(), ~off.ravel()))
    wrong, unit = int(off.sum()), " steps" if golden.quantum == 1 else ""
    steps = tuple(np.flatnonzero(off.reshape(len(off), -1).any(axis=1)).tolist())
    if wrong:
        kind = "unwritten" if unwritten else "values"
        amount, bound = float(size.flat[order[0]]), float(room.flat[order[0]])
        rule = _rule(tolerance, golden, is_own=bound != tolerance.worst(golden.quantum, golden.scale))
        if record.is_stepwise and bound != tolerance.worst(golden.quantum, golden.scale):
            rule = "finite where the golden is, and within half its range where no sound reference judged it"
        summary = f"{wrong} of {off.size} elements are off the {against} by up to {amount:.3g}{unit}"
        if own and own.detections:
            summary = f"has boxes that honest rounding cannot give, or lacks one; place by place, {summary}"
        if unwritten:
            summary = "was never written"
        if len(off) > 1:
            summary += f", first at step {steps[0] + 1} of {len(off)}"
    else:
        kind, amount, bound = "bias", deviation.bias, limit.bias
        is_own = bound != tolerance.bias * golden.quantum
        rule = _rule(tolerance, golden, is_own=True) if is_own else tolerance.rule("bias", "bias_from")
        counted = own.decided_count(golden.values) if own else off.size
        summary = f"the mean signed error against the {against} is {amount:.3g}{unit} over {counted} elements"
    shown = order[: min(wrong or _SHOWN, _SHOWN)]
    worst = tuple(_element(result, position, np.unravel_index(flat, size.shape)) for flat in shown)
    return Failure(*who, kind, summary, amount, bound, rule, wrong, off.size, steps, worst, error, room)


def _rule(tolerance: Tolerance, golden: Golden, *, is_own: bool) -> str:
    """Where the limit on an element comes from."""
    if is_own:
        return f"this sample's honest rounding, times {tolerance.rule('spread')}"
    unquantized = ["relative", "absolute"] if golden.scale else ["absolute"]
    settings = ["steps"] if golden.quantum else unquantized
    if tolerance.worst(golden.quantum, golden.scale) or settings[0] in tolerance.rules:
        return tolerance.rule(*settings)
    return "exact: no rule loosens it"


def _element(result: Result, position: int, place: tuple[np.intp, ...]) -> Element:
    golden = result.record.goldens[position].values

    def value(attempt: Attempt | None) -> Value:
        if not attempt or position >= len(attempt.outputs) or attempt.outputs[position].shape != golden.shape:
            return None
        found: Value = attempt.outputs[position][place].item()
        return found

    step, *index = map(int, place)
    return Element(
        step, tuple(index), value(result.attempt), golden[place].item(), value(result.record.reference)
    )

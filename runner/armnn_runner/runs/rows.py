"""A record as a row of JSON, with its tensors in a blob. Stored runs hold these rows, so they only grow.

record     [id, backend, goldens, attempts, reference, without delegate, timing, host], then optionally an
           object with `cost` (a `Cost`), `memory_unchecked` (a cause) and `legacy` (the format, 1 or 2, in
           which it was measured). The attempts are Arm NN's different answers.
golden     [tensor, quantum, largest finite magnitude], then any `OwnLimit`.
attempt    [outcome, phase, message, delegated, unwritten, outputs, to golden, to reference], then optionally
           the object of `_extras`. An output is null if it is the golden bit for bit.
deviation  [worst absolute error, mean signed error]; 0 for none, and null if no tolerance can cover it.
           Format 2 may add the largest share of an own limit.
tensor     [NumPy's type string, shape, offset in the blob], little-endian.
timing     null, or the seconds of each load, inference, and inference of the reference.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from armnn_golden.case import DTYPE_NAMES, DTYPES, TOLERANCE_CLASSES, Entry
from armnn_golden.diff import INCOMPARABLE, SAME, Deviation
from armnn_golden.own_limit import OwnLimit
from armnn_runner.runs.record import Attempt, Golden, Outcome, Record, Stretch, Timing, TwinCheck
from armnn_runner.worker import wire
from armnn_runner.worker.messages import Cost, OperatorError, Stepwise

_OUTCOMES = get_args(Outcome)


def encode(record: Record, blob: wire.Blob) -> list[Any]:
    goldens = record.goldens
    row = [
        record.case.id,
        record.backend,
        [_golden_row(golden, blob) for golden in goldens],
        [_attempt_row(attempt, blob, goldens) for attempt in record.attempts],
        record.reference and _attempt_row(record.reference, blob, goldens),
        record.without_delegate and _attempt_row(record.without_delegate, blob, goldens),
        record.timing,
        record.host,
    ]
    extras = {"cost": record.cost, "memory_unchecked": record.memory_unchecked, "legacy": record.legacy}
    return [*row, {key: value for key, value in extras.items() if value}] if any(extras.values()) else row


def _golden_row(golden: Golden, blob: wire.Blob) -> list[Any]:
    row = [blob.add_array(golden.values), golden.quantum, golden.scale]
    return [*row, golden.own.as_json(lambda _, array: blob.add_array(array))] if golden.own else row


def _attempt_row(attempt: Attempt, blob: wire.Blob, goldens: Sequence[Golden]) -> list[Any]:
    places = [
        None if n < len(goldens) and output is goldens[n].values else blob.add_array(output)
        for n, output in enumerate(attempt.outputs)
    ]
    measured = list(map(_deviation_row, attempt.to_golden)), list(map(_deviation_row, attempt.to_reference))
    course = attempt.outcome, attempt.phase, attempt.message, attempt.delegated, attempt.unwritten
    row = [*course, places, *measured]
    return [*row, extras] if (extras := _extras(attempt, blob)) else row


def _extras(attempt: Attempt, blob: wire.Blob) -> dict[str, Any]:
    """What formats 2 and 3 add to an attempt, where there is anything to say."""
    extras: dict[str, Any] = {}
    if attempt.nested:
        extras["nested"] = attempt.nested
    if attempt.twin:
        stretches = [
            {**each._asdict(), "error": _or_null(each.error), "units": _or_null(each.units)}
            for each in attempt.twin.stretches
        ]
        extras["twin"] = {"stretches": stretches, "problem": attempt.twin.problem}
    if attempt.stepwise:
        extras["stepwise"] = [list(map(_operator_row, attempt.stepwise.errors)), *attempt.stepwise[1:]]
    if attempt.exposed:
        extras["exposed"] = [[tensor, blob.add_array(values)] for tensor, values in attempt.exposed]
    if attempt.unmapped:
        extras["unmapped"] = True
    if attempt.fails_from is not None:
        extras["fails_from"] = attempt.fails_from
    return extras


def _operator_row(found: OperatorError) -> list[Any]:
    worst = [[error if math.isfinite(error) else "inf", size, step] for error, size, step in found.worst]
    return list({**found._asdict(), "worst": worst}.values())


def _or_null(number: float) -> float | None:
    """JSON has no infinity."""
    return number if math.isfinite(number) else None


def _or_infinity(number: float | None) -> float:
    return math.inf if number is None else float(number)


def _deviation_row(deviation: Deviation) -> Any:
    if deviation == SAME:
        return 0
    if deviation.worst == INCOMPARABLE.worst:
        return None
    row = [deviation.worst, deviation.bias]
    return [*row, _or_null(deviation.share)] if deviation.share else row


def decode(row: Sequence[Any], blob: bytes, cases: Mapping[str, Entry], legacy: int = 0) -> Record:
    """`legacy` is as in `Record`, for a row that does not say so itself."""
    case_id, backend, golden_rows, attempts, reference, without_delegate, timing, host, *rest = row
    extras = rest[0] if rest else {}
    goldens = tuple([_decode_golden(each, blob) for each in golden_rows])
    return Record(
        cases[case_id],
        backend,
        goldens,
        tuple([_decode_attempt(attempt, blob, goldens) for attempt in attempts]),
        reference and _decode_attempt(reference, blob, goldens),
        without_delegate and _decode_attempt(without_delegate, blob, goldens),
        timing and Timing(*(tuple(map(float, seconds)) for seconds in timing)),
        str(host),
        _decode_cost(extras["cost"]) if "cost" in extras else None,
        str(extras.get("memory_unchecked", "")),
        int(extras.get("legacy", legacy)),
    )


def _decode_cost(figures: Sequence[Any]) -> Cost:
    if not all(each is None or 0 <= each < math.inf for each in figures):
        raise ValueError("a time or an amount of memory is negative or not finite")
    return Cost(*figures)


def _decode_golden(row: Sequence[Any], blob: bytes) -> Golden:
    place, quantum, scale, *rest = row
    values = wire.array_at(blob, place)
    own = OwnLimit.from_json(rest[0], lambda _, at: wire.array_at(blob, at), values) if rest else None
    return Golden(values, float(quantum), float(scale), own)


def _decode_attempt(row: Sequence[Any], blob: bytes, goldens: Sequence[Golden]) -> Attempt:
    outcome, phase, message, delegated, unwritten, outputs, to_golden, to_reference, *rest = row
    is_measured = 0 < len(to_golden) == len(goldens)
    if outcome not in _OUTCOMES or (outcome == "ran" and not is_measured):
        raise ValueError("an attempt has an unknown outcome, or lacks its measurements")
    extras = rest[0] if rest else {}
    return Attempt(
        outcome,
        phase,
        str(message),
        None if delegated is None else tuple(delegated),
        tuple(unwritten),
        tuple([wire.array_at(blob, at) if at else goldens[n].values for n, at in enumerate(outputs)]),
        tuple(map(_decode_deviation, to_golden)),
        tuple(map(_decode_deviation, to_reference)),
        nested=int(extras.get("nested", 0)),
        twin=_decode_twin(extras["twin"]) if "twin" in extras else None,
        stepwise=_decode_stepwise(extras["stepwise"]) if "stepwise" in extras else None,
        exposed=tuple([(int(tensor), wire.array_at(blob, at)) for tensor, at in extras.get("exposed", ())]),
        fails_from=int(extras["fails_from"]) if "fails_from" in extras else None,
        unmapped="unmapped" in extras,
    )


def _decode_stepwise(values: Sequence[Any]) -> Stepwise:
    found = Stepwise.from_json(values)
    if not all(e.path and e.tolerance in TOLERANCE_CLASSES and e.dtype in DTYPES for e in found.errors):
        raise ValueError("an operator's error has no place, or an unknown class or type")
    return found


def _decode_twin(values: Mapping[str, Any]) -> TwinCheck:
    stretches = [
        Stretch(
            tuple(map(int, each["operators"])),
            _or_infinity(each["error"]),
            _or_infinity(each["units"]),
            DTYPE_NAMES[DTYPES[each["dtype"]]],
            bool(each["quantized"]),
            float(each["scale"]),
        )
        for each in values["stretches"]
    ]
    return TwinCheck(tuple(stretches), str(values["problem"]))


def _decode_deviation(row: Any) -> Deviation:
    if row is None:
        return INCOMPARABLE
    if row == 0:
        return SAME
    worst, bias, *share = row
    return Deviation(float(worst), float(bias), *map(_or_infinity, share))

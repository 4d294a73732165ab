"""A record as a row of JSON, with its tensors in a blob. The manual's page on formats describes the row."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from armnn_golden.case import Array, Entry
from armnn_golden.diff import INCOMPARABLE, SAME, Deviation
from armnn_runner.runs.record import Attempt, Golden, Outcome, Record, Timing
from armnn_runner.worker import wire

_OUTCOMES = get_args(Outcome)


def encode(record: Record, blob: wire.Blob) -> list[Any]:
    goldens = record.goldens
    return [
        record.case.id,
        record.backend,
        [(blob.add_array(golden.values), golden.quantum, golden.scale) for golden in goldens],
        [_attempt_row(attempt, blob, goldens) for attempt in record.attempts],
        record.reference and _attempt_row(record.reference, blob, goldens),
        record.without_delegate and _attempt_row(record.without_delegate, blob, goldens),
        record.timing,
        record.host,
    ]


def _attempt_row(attempt: Attempt, blob: wire.Blob, goldens: Sequence[Golden]) -> list[Any]:
    def is_golden(position: int, output: Array) -> bool:
        return position < len(goldens) and output is goldens[position].values

    row = [
        attempt.outcome,
        attempt.phase,
        attempt.message,
        attempt.delegated,
        attempt.unwritten,
        [
            None if is_golden(n, output) else blob.add_array(output)
            for n, output in enumerate(attempt.outputs)
        ],
        list(map(_deviation_row, attempt.to_golden)),
        list(map(_deviation_row, attempt.to_reference)),
    ]
    return [*row, extras] if (extras := _extras(attempt)) else row


def _extras(attempt: Attempt) -> dict[str, Any]:
    """What format 2 adds to an attempt, where there is anything to say."""
    extras: dict[str, Any] = {}
    if attempt.nested:
        extras["nested"] = attempt.nested
    return extras


def _deviation_row(deviation: Deviation) -> Any:
    if deviation == SAME:
        return 0
    # JSON has no infinity.
    if deviation.worst == INCOMPARABLE.worst:
        return None
    return [deviation.worst, deviation.bias]


def decode(row: Sequence[Any], blob: bytes, cases: Mapping[str, Entry]) -> Record:
    case_id, backend, golden_rows, attempts, reference, without_delegate, timing, host = row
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
    )


def _decode_golden(row: Sequence[Any], blob: bytes) -> Golden:
    place, quantum, scale = row
    return Golden(wire.array_at(blob, place), float(quantum), float(scale))


def _decode_attempt(row: Sequence[Any], blob: bytes, goldens: Sequence[Golden]) -> Attempt:
    outcome, phase, message, delegated, unwritten, outputs, to_golden, to_reference, *rest = row
    extras = rest[0] if rest else {}
    is_measured = 0 < len(to_golden) == len(goldens)
    if outcome not in _OUTCOMES or (outcome == "ran" and not is_measured):
        raise ValueError("an attempt has an unknown outcome, or lacks its measurements")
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
    )


def _decode_deviation(row: Any) -> Deviation:
    if row is None:
        return INCOMPARABLE
    if row == 0:
        return SAME
    worst, bias = row
    return Deviation(float(worst), float(bias))

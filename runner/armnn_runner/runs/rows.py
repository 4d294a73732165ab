"""A record as a row of JSON, with its tensors in a blob. docs/formats.md describes the row."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from armnn_golden.case import Entry
from armnn_golden.diff import INCOMPARABLE, SAME, Deviation
from armnn_runner.runs.record import Attempt, Golden, Outcome, Record, Timing
from armnn_runner.worker import wire

_OUTCOMES = get_args(Outcome)


def encode(record: Record, blob: wire.Blob) -> list[Any]:
    """A record as a row of JSON, with its tensors in `blob`. docs/formats.md describes the row."""
    goldens = [golden.values for golden in record.goldens]

    def attempt_row(attempt: Attempt | None) -> list[Any] | None:
        if attempt is None:
            return None
        outputs = [
            None if position < len(goldens) and output is goldens[position] else blob.add_array(output)
            for position, output in enumerate(attempt.outputs)
        ]
        return [*attempt[:5], outputs, *(list(map(_deviation_row, each)) for each in attempt[6:])]

    return [
        record.case.id,
        record.backend,
        [(blob.add_array(values), quantum, scale) for values, quantum, scale in record.goldens],
        list(map(attempt_row, record.attempts)),
        attempt_row(record.reference),
        attempt_row(record.without_delegate),
        record.timing,
        record.host,
    ]


def _deviation_row(deviation: Deviation) -> Any:
    # JSON has no infinity.
    return 0 if deviation == SAME else None if deviation.worst == INCOMPARABLE.worst else deviation


def decode(row: Sequence[Any], blob: bytes, cases: Mapping[str, Entry]) -> Record:
    case_id, backend, golden_rows, attempts, reference, without_delegate, timing, host = row
    goldens = tuple([Golden(wire.array_at(blob, at), float(q), float(s)) for at, q, s in golden_rows])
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


def _decode_attempt(row: Sequence[Any], blob: bytes, goldens: Sequence[Golden]) -> Attempt:
    outcome, phase, message, delegated, unwritten, outputs, to_golden, to_reference = row
    if outcome not in _OUTCOMES or (outcome == "ran" and not 0 < len(to_golden) == len(goldens)):
        raise ValueError("an attempt has an unknown outcome, or lacks its measurements")
    return Attempt(
        outcome,
        phase,
        str(message),
        delegated if delegated is None else tuple(delegated),
        tuple(unwritten),
        tuple([wire.array_at(blob, at) if at else goldens[n].values for n, at in enumerate(outputs)]),
        tuple(map(_decode_deviation, to_golden)),
        tuple(map(_decode_deviation, to_reference)),
    )


def _decode_deviation(row: Any) -> Deviation:
    return Deviation(float(row[0]), float(row[1])) if row else INCOMPARABLE if row is None else SAME

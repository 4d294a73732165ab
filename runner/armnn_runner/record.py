"""What was observed of one case on one backend: measurements, with no verdict yet."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

from armnn_golden.case import Array, Entry
from armnn_golden.diff import INCOMPARABLE, SAME, Deviation, measure
from armnn_runner.worker import wire

Outcome = Literal["ran", "refused", "error", "crash", "timeout"]
_OUTCOMES = get_args(Outcome)


class Golden(NamedTuple):
    values: Array
    quantum: float
    scale: float


class Attempt(NamedTuple):
    """One execution of a case: by Arm NN, by the live reference, or by TFLite without the delegate."""

    outcome: Outcome
    phase: str = ""
    """Where it ended: setup, load, invoke, unload or exit."""
    message: str = ""
    delegated: tuple[int, ...] | None = None
    """The operators that the backend took; None if it never got that far."""
    unwritten: tuple[int, ...] = ()
    """The outputs that Arm NN left as they were."""
    outputs: tuple[Array, ...] = ()
    to_golden: tuple[Deviation, ...] = ()
    to_reference: tuple[Deviation, ...] = ()


class Timing(NamedTuple):
    """Seconds, one figure for each repeat, each after a warm-up in a process of its own."""

    load: tuple[float, ...]
    inference: tuple[float, ...]
    reference: tuple[float, ...]
    """The live reference's inference, timed right after: a gauge of how fast the machine was then."""


class Record(NamedTuple):
    case: Entry
    backend: str
    goldens: tuple[Golden, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    """Arm NN's. Several if repeats gave different answers, and none if the case never ran."""
    reference: Attempt | None = None
    without_delegate: Attempt | None = None
    """Tried only after a failure that TFLite's own kernels could have caused."""
    timing: Timing | None = None
    host: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return self.case.id, self.backend


def deviations(outputs: Sequence[Array], wanted: Sequence[Array]) -> tuple[Deviation, ...]:
    """One for each wanted output, or none if there are no outputs."""
    if len(outputs) != len(wanted):
        return (INCOMPARABLE,) * len(wanted) if outputs else ()
    return tuple(map(measure, outputs, wanted))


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

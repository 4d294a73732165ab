"""Adds to a failing model's record what it takes to locate the fault later, away from the target."""

import bisect
import threading
from collections.abc import Iterable, Mapping
from dataclasses import replace

from armnn_golden.prefix import prefix
from armnn_golden.twin import Twin
from armnn_runner.execution.backend_runner import BackendRunner, PreparedCase
from armnn_runner.runs.record import Attempt, Record

# A run keeps every failing sample's tensors up to the first size, and then one sample's for each model.
_FOR_ANY_SAMPLE, _FOR_FIRST_SAMPLES = 16 << 20, 64 << 20
# Each takes a process of its own, so a tiny model must not get thousands.
_LEAST_CHARGE = 256 << 10

_Model = tuple[int, str]


def _model_of(case: PreparedCase) -> _Model:
    """Tells models apart, on each backend, without keeping their files in memory."""
    return hash(case.task.model), case.blank.backend


def _run_variant(runner: BackendRunner, case: PreparedCase, model: bytes) -> Attempt:
    variant = PreparedCase(case.blank, case.task._replace(model=model, goldens=()))
    return replace(runner, timed=False, check_exit=False).run([variant], ["target"]).records[0].attempts[0]


class Exposures:
    """Those of one run, which all its workers share."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bytes = 0
        self._exposed: set[_Model] = set()
        self._given_up: set[_Model] = set()
        self._fails_from: dict[tuple[_Model, str, str], int | None] = {}

    def add_to(
        self, runner: BackendRunner, cases: Mapping[str, PreparedCase], records: Iterable[Record]
    ) -> list[Record]:
        """`cases` are by id."""
        return [self._completed(runner, cases[record.case.id], record) for record in records]

    def _completed(self, runner: BackendRunner, case: PreparedCase, record: Record) -> Record:
        if not (case.twin and case.twin.inner and len(record.attempts) == 1):
            return record
        (attempt,), status = record.attempts, runner.judge(record).status
        if status == "mismatch":
            attempt = self._with_tensors(runner, case, case.twin, attempt)
        elif status in ("crash", "error"):
            # Samples that fail in the same words share one search.
            symptom = _model_of(case), attempt.phase, attempt.message
            if symptom not in self._fails_from:
                self._fails_from[symptom] = _first_failing(runner, case, case.twin, attempt)
            attempt = attempt._replace(fails_from=self._fails_from[symptom])
        return record._replace(attempts=(attempt,))

    def _with_tensors(self, runner: BackendRunner, case: PreparedCase, twin: Twin, plain: Attempt) -> Attempt:
        room = self._room_for(_model_of(case))
        if room <= 0:
            return plain
        # A model that damages its process may well have answered first, so the outcome does not matter.
        outputs = _run_variant(runner, case, twin.exposing(case.task.model, twin.inner)).outputs
        indices, size = [*twin.outputs, *twin.inner], sum(each.nbytes for each in outputs)
        with self._lock:
            if len(outputs) != len(indices) or size > room:
                # Its other samples would fare no better.
                self._given_up.add(_model_of(case))
                return plain
            self._bytes += max(size, _LEAST_CHARGE)
        return plain._replace(exposed=tuple(zip(indices, outputs, strict=True)))

    def _room_for(self, model: _Model) -> int:
        """In bytes."""
        with self._lock:
            limit = _FOR_ANY_SAMPLE if model in self._exposed else _FOR_FIRST_SAMPLES
            self._exposed.add(model)
            return 0 if model in self._given_up else limit - self._bytes


def _first_failing(runner: BackendRunner, case: PreparedCase, twin: Twin, whole: Attempt) -> int | None:
    """Bisects the model's operators. None if the failure does not recur."""

    def fails_up_to(operator: int) -> bool:
        start = _run_variant(runner, case, prefix(case.task.model, twin, operator + 1))
        return (start.outcome, start.phase) == (whole.outcome, whole.phase)

    operators = sorted({each.operator for each in twin.tensors})
    position = bisect.bisect_left(operators, True, key=fails_up_to)
    return operators[position] if position < len(operators) else None

"""One worker on one backend: puts cases to a fresh child, and measures what comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from armnn_golden.case import Case, Entry
from armnn_golden.diff import magnitude
from armnn_golden.policy import Policy
from armnn_runner.runs.record import Attempt, Golden, Record, Timing, deviations
from armnn_runner.targets.connection import Death, Task, WorkerConnection
from armnn_runner.verdicts.judge import Result, judge, limits
from armnn_runner.worker import wire

BOTH = ("target", "reference")


class PreparedCase(NamedTuple):
    """A case that is ready to be run."""

    blank: Record
    question: Task


class BatchResult(NamedTuple):
    """What one child did: records for the first trials, the last of them cut short if it died in one."""

    records: list[Record]
    death: Death | None
    libraries: list[str]


@dataclass(frozen=True)
class BackendRunner:
    worker: WorkerConnection
    backend: str
    options: Mapping[str, str]
    policy: Policy
    timeout: float | None = None
    timed: bool = False
    check_exit: bool = True

    @property
    def _slowness(self) -> float:
        """A GPU compiles each kernel when it is first used, and an emulator is slow at everything."""
        return (10 if self.backend == "GpuAcc" else 1) * (5 if self.worker.emulated else 1)

    def trial(self, entry: Entry, case: Case) -> PreparedCase:
        goldens = tuple(map(Golden, case.outputs, case.quanta, map(magnitude, case.outputs)))
        blank = Record(entry, self.backend, goldens)
        megabytes = (
            len(case.model) + sum([array.nbytes for array in case.inputs.values()]) / case.steps
        ) / 1e6
        seconds = self.timeout or round((30 + 60 * megabytes) * self._slowness)
        bounds = [limit.worst for limit in limits(blank, self.policy, self.options)]
        question = Task(
            case.model, case.inputs, case.state, seconds, case.outputs, bounds, len(case.operators)
        )
        return PreparedCase(blank, question)

    def judge(self, record: Record) -> Result:
        return judge(record, self.policy, self.options)

    def ask(
        self, trials: Sequence[PreparedCase], stages: Sequence[str] = BOTH, **settings: Any
    ) -> BatchResult:
        reply = self.worker.ask(
            [trial.question for trial in trials],
            {
                "stages": stages,
                "backend": self.backend,
                "options": self.options,
                "timed": self.timed,
                "check_exit": self.check_exit,
                # Results count only once their child has ended well, so this bounds what a power cut loses.
                "lifetime": 2.0 * self._slowness,
                **settings,
            },
        )
        records = [
            self._observe(trial.blank, answer, blob)
            for trial, (answer, blob) in zip(trials, reply.answers, strict=False)
        ]
        death = reply.death
        if death and (death.phase != "exit" or (len(trials) == len(stages) == 1)):
            records[death.job] = _died(
                records[death.job], stages[0] if death.phase == "exit" else death.stage, death
            )
        return BatchResult(records, death, reply.answers[-1][0].get("libraries", []))

    def _observe(self, blank: Record, answer: Mapping[str, Any], blob: bytes) -> Record:
        goldens = [golden.values for golden in blank.goldens]

        def attempt(found: Mapping[str, Any]) -> Attempt:
            places = enumerate(found.get("outputs", ()))
            outputs = tuple([wire.array_at(blob, at) if at else goldens[n] for n, at in places])
            delegated = found.get("delegated")
            return Attempt(
                found["outcome"],
                found["phase"],
                found.get("message", ""),
                delegated if delegated is None else tuple(delegated),
                tuple(found.get("unwritten", ())),
                outputs,
                deviations(outputs, goldens),
            )

        target, reference, host = answer.get("target"), answer.get("reference"), answer.get("host")
        live = reference and attempt(reference)
        timing = None
        if target and "seconds" in target:
            load, inference = target["seconds"]
            timing = Timing((load,), (inference,), tuple((reference or {}).get("seconds", ())[1:]))
        attempts = (against_reference(attempt(target), live, blank),) if target else ()
        where = self.worker.hello["host"]
        return Record(
            blank.case, blank.backend, blank.goldens, attempts, live, host and attempt(host), timing, where
        )


def against_reference(attempt: Attempt, reference: Attempt | None, record: Record) -> Attempt:
    """Adds the third side of the diff."""
    if not reference or not reference.outputs:
        return attempt
    if all(a is b.values for a, b in zip(reference.outputs, record.goldens, strict=False)):
        return Attempt(*attempt[:-1], attempt.to_golden)
    return attempt._replace(to_reference=deviations(attempt.outputs, reference.outputs))


def _died(record: Record, stage: str, death: Death) -> Record:
    def cut_short(attempt: Attempt | None) -> Attempt:
        if attempt and attempt.outcome == "error":
            return attempt
        return (attempt or Attempt("crash"))._replace(
            outcome=death.outcome, phase=death.phase, message=death.message
        )

    if stage == "target":
        return record._replace(attempts=(cut_short(record.attempts[0] if record.attempts else None),))
    if stage == "reference":
        return record._replace(reference=cut_short(record.reference))
    return record._replace(without_delegate=cut_short(record.without_delegate))

"""One worker on one backend: gives cases to a fresh child, and measures what comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from armnn_golden.case import CALLING_OPERATORS, Case, Entry
from armnn_golden.policy import Policy
from armnn_runner.runs.record import Attempt, Golden, Record, Stretch, Timing, deviations, goldens_of
from armnn_runner.targets.connection import WorkerConnection
from armnn_runner.targets.memory import OutOfMemory
from armnn_runner.verdicts.judge import Result, drift_limits, judge
from armnn_runner.worker import wire
from armnn_runner.worker.messages import Answer, Batch, Cost, Death, Problem, Stage, StageAnswer, Task
from armnn_runner.worker.stepwise.graph import read_graphs

BOTH: tuple[Stage, ...] = ("target", "reference")
# Results count only once their child has ended well, so this bounds what a power cut loses.
_LIFETIME_SECONDS = 2.0


class PreparedCase(NamedTuple):
    """A case that is ready to be run."""

    blank: Record
    task: Task
    reference: Attempt | None = None
    """The live reference's answer, if it has given one beside another backend."""


class BatchResult(NamedTuple):
    """What one child did."""

    records: list[Record]
    """For the first cases, the last of them cut short if the child died in it."""
    death: Death | None
    libraries: Sequence[str]
    problem: Problem | None
    """Why the backend could not be set up."""


class WrongStretch(NamedTuple):
    hidden: Sequence[int]
    """The tensors that the twin must not have as outputs for it to show."""
    tensor: int
    """Where it shows."""
    measured: Stretch


@dataclass
class Lessons:
    """What the samples of one model on one backend have shown, which spares the next ones a search."""

    twin_fails: bool = False
    wrong: set[tuple[int, ...]] = field(default_factory=set)
    """The paths of the operators that are wrong in the twin, and not because it is one."""
    stretch: WrongStretch | None = None
    fails_from: dict[tuple[str, str], int | None] = field(default_factory=dict)
    """By the phase and the message of a failure."""


@dataclass(frozen=True)
class BackendRunner:
    worker: WorkerConnection
    backend: str
    options: Mapping[str, str]
    policy: Policy
    timeout: float | None = None
    timed: bool = False
    check_exit: bool = True
    unmapped: bool = False
    """Whether freed memory is unmapped, so that a use after free crashes."""
    lessons: dict[tuple[int, str], Lessons] = field(default_factory=dict)

    def lessons_of(self, case: PreparedCase) -> Lessons:
        return self.lessons.setdefault((hash(case.task.model), self.backend), Lessons())

    @cached_property
    def _slowness(self) -> float:
        """A GPU compiles each kernel when first used; an emulator and a memory check slow everything."""
        of_backend = 10 if self.backend in ("GpuAcc", "GpuFsa") else 1
        return of_backend * (5 if self.worker.emulated else 1) * (5 if self.unmapped else 1)

    def prepare(self, entry: Entry, case: Case) -> PreparedCase:
        blank = Record(entry, self.backend, goldens_of(case))
        bounds = [limit.worst for limit in drift_limits(blank, self.policy, self.options)]
        seconds = self.timeout or self._default_timeout(case)
        calls_subgraphs = not CALLING_OPERATORS.isdisjoint(case.operators)
        # No delegate then sees the main subgraph, and would take another for it.
        is_kept_off = calls_subgraphs and read_graphs(case.model)[0].is_kept_off
        count = 0 if is_kept_off else len(case.operators)
        task = Task(
            case.model, case.inputs, case.state, seconds, case.outputs, bounds, count, calls_subgraphs
        )
        return PreparedCase(blank, task)

    def _default_timeout(self, case: Case) -> float:
        bytes_of_a_step = sum([array.nbytes for array in case.inputs.values()]) / case.steps
        megabytes = (len(case.model) + bytes_of_a_step) / 1e6
        return round((30 + 60 * megabytes) * self._slowness)

    def judge(self, record: Record) -> Result:
        return judge(record, self.policy, self.options)

    def run(
        self,
        cases: Sequence[PreparedCase],
        stages: Sequence[Stage] = (),
        *,
        lifetime: float | None = None,
        list_libraries: bool = False,
    ) -> BatchResult:
        """Without `stages`, on the target, and on the reference unless each case has its answer."""
        stages = stages or (("target",) if all(case.reference for case in cases) else BOTH)
        batch = Batch(
            stages,
            self.backend,
            self.options,
            timed=self.timed,
            check_exit=self.check_exit,
            lifetime=lifetime or _LIFETIME_SECONDS * self._slowness,
            list_libraries=list_libraries,
            unmapped=self.unmapped,
        )
        reply = self.worker.run(batch, [case.task for case in cases])
        records = [self._record(case, *answer) for case, answer in zip(cases, reply.answers, strict=False)]
        if death := reply.death:
            if death.phase != "exit":
                records[death.task] = _died(records[death.task], death.stage, death)
            elif len(cases) == len(stages) == 1:
                # A death at exit can be charged only to one who had the child to itself.
                records[0] = _died(records[0], stages[0], death)
        last, _ = reply.answers[-1]
        on_target = last.stages.get("target")
        return BatchResult(records, death, last.libraries, on_target.problem if on_target else None)

    def unmapping(self) -> "BackendRunner":
        """With freed memory unmapped, under which a time says nothing about Arm NN."""
        return replace(self, unmapped=True, timed=False)

    def variant(self, case: PreparedCase, model: bytes) -> Attempt:
        """Runs a model that was made of the case's, in a child of its own."""
        variant = PreparedCase(case.blank, case.task._replace(model=model, goldens=()))
        return replace(self, timed=False, check_exit=False).run([variant], ["target"]).records[0].attempts[0]

    def with_cost(self, case: PreparedCase, record: Record) -> Record:
        has_run = any(each.outcome == "ran" for each in record.attempts)
        return record._replace(cost=self.cost(case)) if has_run else record

    def cost(self, case: PreparedCase) -> Cost | None:
        """Measured in a child of its own, whose fate is no part of any verdict."""
        # With a mapping for each allocation, neither time nor memory says anything about Arm NN.
        if self.unmapped:
            return None
        batch = Batch(["target"], self.backend, self.options, timed=not self.worker.emulated, costed=True)
        try:
            ((answer, _),) = self.worker.run(batch, [case.task]).answers
        except OutOfMemory:
            # It holds two copies of the model, and the product needs room for only one.
            return None
        return answer.stages["target"].cost if answer.stages else None

    def _record(self, case: PreparedCase, answer: Answer, blob: bytes) -> Record:
        blank = case.blank
        attempts = {stage: _attempt(found, blob, blank.goldens) for stage, found in answer.stages.items()}
        target, reference = attempts.get("target"), attempts.get("reference", case.reference)
        return Record(
            blank.case,
            blank.backend,
            blank.goldens,
            attempts=(against_reference(target, reference, blank),) if target else (),
            reference=reference,
            without_delegate=attempts.get("host"),
            timing=_timing(answer) if self.timed else None,
            host=self.worker.hello.machine["host"],
        )


def _attempt(found: StageAnswer, blob: bytes, goldens: Sequence[Golden]) -> Attempt:
    wanted = [golden.values for golden in goldens]
    outputs = tuple([wire.array_at(blob, at) if at else wanted[n] for n, at in enumerate(found.outputs)])
    return Attempt(
        found.outcome,
        found.phase,
        found.message,
        None if found.delegated is None else tuple(found.delegated),
        tuple(found.unwritten),
        outputs,
        deviations(outputs, wanted, goldens),
        nested=found.nested,
        stepwise=found.stepwise,
    )


def _timing(answer: Answer) -> Timing | None:
    target, reference = (answer.stages.get(stage, StageAnswer()).seconds for stage in BOTH)
    return Timing((target[0],), (target[1],), (reference[1],) if reference else ()) if target else None


def against_reference(attempt: Attempt, reference: Attempt | None, record: Record) -> Attempt:
    """Adds the third side of the diff."""
    if not reference or not reference.outputs:
        return attempt
    pairs = zip(reference.outputs, record.goldens, strict=False)
    if all(output is golden.values for output, golden in pairs):
        return attempt._replace(to_reference=attempt.to_golden)
    return attempt._replace(to_reference=deviations(attempt.outputs, reference.outputs, record.goldens))


def _died(record: Record, stage: Stage, death: Death) -> Record:
    def cut_short(attempt: Attempt | None) -> Attempt:
        if attempt and attempt.outcome == "error":
            return attempt
        so_far = attempt or Attempt("crash")
        return so_far._replace(outcome=death.outcome, phase=death.phase, message=death.message)

    if stage == "target":
        return record._replace(attempts=(cut_short(record.attempts[0] if record.attempts else None),))
    if stage == "reference":
        return record._replace(reference=cut_short(record.reference))
    return record._replace(without_delegate=cut_short(record.without_delegate))

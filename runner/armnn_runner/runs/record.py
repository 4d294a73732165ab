"""What was observed of one case on one backend: measurements, with no verdict yet."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from armnn_golden.case import DTYPES, WHOLE_MODEL_CLASSES, Array, Case, Entry
from armnn_golden.diff import INCOMPARABLE, Deviation, comparable, magnitude, measure, measure_output
from armnn_golden.own_limit import OwnLimit
from armnn_runner.worker.messages import Cost, Stepwise

Outcome = Literal["ran", "refused", "error", "crash", "timeout"]
DEATHS = ("crash", "timeout")


def float_unit(scale: float) -> float:
    """What two honest kernels may differ by in a float tensor of this magnitude."""
    return 1e-4 * scale + 1e-6


class Golden(NamedTuple):
    values: Array
    quantum: float
    scale: float
    own: OwnLimit | None = None


class Stretch(NamedTuple):
    """Operators that give another result together than one by one, on the same operands."""

    operators: tuple[int, ...]
    error: float
    """The largest difference in the first tensor that has one."""
    units: float
    """How many of that tensor's units honest rounding explains."""
    dtype: str
    quantized: bool
    scale: float
    """The tensor's magnitude."""

    @property
    def honest_error(self) -> float:
        return self.units * float_unit(self.scale) if DTYPES[self.dtype].kind == "f" else self.units


class TwinCheck(NamedTuple):
    """What the exposed twin showed. With neither field set, its outputs were the plain run's."""

    stretches: tuple[Stretch, ...] = ()
    problem: str = ""
    """Why it could not tell all."""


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
    nested: int = 0
    """How many operators the backend ran inside branches, loops and composites."""
    twin: TwinCheck | None = None
    stepwise: Stepwise | None = None
    """Both are None where the outputs are the goldens, or where a case is judged by its outputs alone."""
    exposed: tuple[tuple[int, Array], ...] = ()
    """The index and values of each tensor of the twin. Only format 2 kept them."""
    fails_from: int | None = None
    """Of a crash or an error: the last operator of the shortest start of the model that fails alike."""
    unmapped: bool = False
    """Whether it is that of a second run, with freed memory unmapped."""

    @property
    def used_backend(self) -> bool:
        return bool(self.delegated or self.nested)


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
    cost: Cost | None = None
    """Only of the first sample of a user's model."""
    memory_unchecked: str = ""
    """Why it did not run with freed memory unmapped, although it was to."""
    legacy: int = 0
    """The format that it was measured in, if that is 1 or 2. Those judged every case by its outputs, and
    format 1 does not say what the backend ran inside branches and loops."""

    @property
    def is_stepwise(self) -> bool:
        """Whether it is judged operator by operator. Trusted outputs say that the reference is no judge."""
        return (
            self.case.tolerance in WHOLE_MODEL_CLASSES and self.case.source != "expected" and not self.legacy
        )

    @property
    def key(self) -> tuple[str, str]:
        return self.case.id, self.backend


def goldens_of(case: Case) -> tuple[Golden, ...]:
    outputs = enumerate(case.outputs)
    return tuple([Golden(each, case.quanta[n], magnitude(each), case.own_limit(n)) for n, each in outputs])


def matched(outputs: Sequence[Array], goldens: Sequence[Golden]) -> Sequence[Array]:
    """The outputs as they are compared. In format 2, a detector's boxes may come in another order."""
    wanted = [golden.values for golden in goldens]
    for own in (golden.own for golden in goldens):
        if own and own.detections and len(outputs) == len(wanted) and all(map(comparable, outputs, wanted)):
            outputs = own.detections.settled(outputs, wanted)
    return outputs


def deviations(
    outputs: Sequence[Array], wanted: Sequence[Array], goldens: Sequence[Golden] = ()
) -> tuple[Deviation, ...]:
    """One for each wanted output, or none if there are no outputs. `goldens` lend their own limits."""
    if len(outputs) != len(wanted):
        return (INCOMPARABLE,) * len(wanted) if outputs else ()
    if len(goldens) != len(wanted):
        return tuple(map(measure, outputs, wanted))
    if len(goldens) > 1:
        outputs, wanted = matched(outputs, goldens), matched(wanted, goldens)
    return tuple(
        [measure_output(outputs[n], wanted[n], each.values, each.own) for n, each in enumerate(goldens)]
    )

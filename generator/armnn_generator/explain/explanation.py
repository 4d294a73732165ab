"""What `explain` finds out about one case on one backend."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from armnn_generator.cutting.cutter import Place
from armnn_generator.networks.network import Network
from armnn_golden.case import Case
from armnn_golden.diff import magnitude
from armnn_runner.execution.open_target import OpenTarget
from armnn_runner.runs.record import Attempt
from armnn_runner.verdicts.judge import WRONG, Result


@dataclass(frozen=True)
class Judged:
    case: Case
    result: Result
    fails_from: Place | None = None
    """The operator with which the model starts to fail, where only that is known of a larger case."""

    @property
    def is_wrong(self) -> bool:
        return self.result.status in WRONG

    @property
    def suspects(self) -> list[tuple[int, ...]]:
        """The operators that the stepwise check found wrong: each alone, or together."""
        found = [each.measured.path[:1] for each in self.result.wrong_operators]
        return found + [each.operators for each in self.result.wrong_stretches if each.operators]


def judged(case: Case, opened: OpenTarget, backend: str) -> Judged:
    (result,) = opened.results([case], backend)
    return Judged(case, result)


@dataclass(frozen=True)
class Alone:
    """One operator on its own, fed with the reference's tensors."""

    place: Place
    judged: Judged | None
    problem: str = ""
    """Why it could not be tried."""


@dataclass(frozen=True, order=True)
class Gap:
    """The largest error of some outputs."""

    size: float
    in_steps: bool
    """Otherwise it is a share of the output's magnitude, or a difference of plain integers."""


@dataclass(frozen=True)
class FailingOperators:
    """Operators that are wrong together."""

    places: Sequence[Place]
    judged: Judged


@dataclass(frozen=True)
class Explanation:
    backend: str
    whole: Judged
    operators: Sequence[Alone] = ()
    growth: Mapping[int, Gap] = field(default_factory=dict)
    """By operator, the error of its outputs inside the whole model, as far as Arm NN gets."""
    stretch: FailingOperators | None = None
    """The shortest run that fails. Only looked for if the case is wrong and no operator is."""
    notes: Sequence[str] = ()

    @property
    def culprits(self) -> list[Alone]:
        return [each for each in self.operators if each.judged and each.judged.is_wrong]

    @property
    def fault(self) -> Judged | None:
        """The smallest case that shows the first fault, or None if none was found."""
        if self.culprits and not self.whole.fails_from:
            return self.culprits[0].judged
        if self.stretch:
            return self.stretch.judged
        return self.whole if self.whole.is_wrong else None


def gaps(case: Case, attempt: Attempt | None) -> list[Gap]:
    """One for each output, or none if the attempt gave no outputs."""
    measured = zip(case.outputs, case.quanta, attempt.to_golden if attempt else (), strict=False)
    return [Gap(off.worst / (step or magnitude(golden) or 1), bool(step)) for golden, step, off in measured]


def output_gaps(network: Network, whole: Judged) -> dict[int, Gap]:
    """By the operator that computes it, the error of each of the model's real outputs."""
    found = zip(network.model.outputs, gaps(whole.case, whole.result.attempt), strict=False)
    return by_operator(network, found)


def by_operator(network: Network, by_tensor: Iterable[tuple[int, Gap]]) -> dict[int, Gap]:
    largest: dict[int, Gap] = {}
    for tensor, gap in by_tensor:
        if (operator := network.producers.get(tensor)) is not None:
            largest[operator] = max(gap, largest.get(operator, gap))
    return largest

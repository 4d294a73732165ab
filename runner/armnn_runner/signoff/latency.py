"""Decides whether a candidate is slower than a base by more than the policy and the noise allow."""

from collections.abc import Iterable
from statistics import median

from armnn_golden.messages import milliseconds
from armnn_golden.policy import Tolerance
from armnn_runner.runs.record import Record, Timing
from armnn_runner.runs.run import Environment
from armnn_runner.worker.messages import Cost

# Fewer times say too little about the noise.
FEWEST_REPEATS = 3
# A shorter time varies with the caches rather than with the machine.
_STEADY_SECONDS = 5e-4
# On a loaded machine, the best times of one build in two plain runs lie within this factor.
_PLAIN_NOISE = 1.5


def why_incomparable(base: Environment, candidate: Environment) -> str:
    """Empty if the runs' times say something about Arm NN."""
    if base.emulated or candidate.emulated:
        return "emulated targets are not timed"
    if base.check_memory or candidate.check_memory:
        return "a run with --check-memory is not timed"
    if any(base.machine[key] != candidate.machine[key] for key in ("architecture", "cpu")):
        return "the runs are of different processors"
    return ""


def plain_slowdown(base: Cost, candidate: Cost, tolerance: Tolerance) -> str:
    """As `slowdown`, from the one measurement that every run makes of a user's model."""
    before, after = _in_gauges(base), _in_gauges(candidate)
    if not (base.fastest and candidate.fastest and before and after):
        return ""
    # What slowed the gauge too is the machine's doing. It can excuse, but never accuse.
    best = min(candidate.fastest, base.fastest * after / before)
    # Being the best of many, these times are far steadier than a repeat's.
    by_ratio = base.fastest * max(tolerance.slower, _PLAIN_NOISE)
    if best <= max(by_ratio, base.fastest + tolerance.slower_ms / 1e4):
        return ""
    return (
        f"inference takes at best {milliseconds(candidate.fastest * 1e3)}, "
        f"{candidate.fastest / base.fastest:.2f} times the base's {milliseconds(base.fastest * 1e3)}; "
        f"{tolerance.rule('slower')}"
    )


def _in_gauges(cost: Cost) -> float | None:
    """An inference's time as a multiple of the gauge's.

    By their medians, since a busy core can be free for one short gauge and for no whole inference. A stored
    run may have only the best times.
    """
    if cost.inference and cost.usual_gauge:
        return cost.inference / cost.usual_gauge
    return cost.fastest / cost.gauge if cost.fastest and cost.gauge else None


def swing(records: Iterable[Record]) -> float:
    """The factor within which the repeats of nine cases in ten lie.

    A shared core can halve Arm NN's speed for seconds and hardly touch the reference's. That may cover all
    repeats of one case, and then shows only in the others.
    """
    times = (record.timing.inference for record in records if record.timing)
    factors = sorted(max(each) / min(each) for each in times if min(each, default=0) > _STEADY_SECONDS)
    return factors[int(0.9 * (len(factors) - 1))] if factors else 1.0


def speed_up(base: Timing, candidate: Timing) -> float:
    return median(base.inference) / median(candidate.inference)


def slowdown(base: Timing, candidate: Timing, tolerance: Tolerance, swing: float) -> str:
    """Says how much slower the candidate's inference is, or nothing if it is not."""
    before, after = base.inference, candidate.inference
    if min(len(before), len(after)) < FEWEST_REPEATS:
        return ""
    # Noise only ever adds time, so the candidate is held to its best.
    best, usual = min(after), median(before)
    # What slowed the live reference too is the machine's doing. It can excuse, but never accuse.
    if base.reference and candidate.reference and median(base.reference) > 0:
        best /= max(1.0, median(candidate.reference) / median(base.reference))
    noise = (median(before) - min(before)) + (median(after) - min(after))
    gap = best - noise - usual
    allowed = max(usual * (tolerance.slower - 1), tolerance.slower_ms / 1e3)
    if not (usual > 0 and gap > allowed and best > swing * min(before)):
        return ""
    return (
        f"inference takes {milliseconds(median(after) * 1e3)}, {median(after) / usual:.2f} times the base's "
        f"{milliseconds(usual * 1e3)}, with {noise * 1e3:.2g} ms of noise; "
        f"{tolerance.rule('slower', 'slower_ms')}"
    )

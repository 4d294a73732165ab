"""Decides whether a candidate is slower than a base by more than the policy and the noise allow."""

from statistics import median

from armnn_golden.policy import Tolerance
from armnn_runner.record import Timing

# Fewer times say too little about the noise.
FEWEST_REPEATS = 3


def slowdown(base: Timing, candidate: Timing, tolerance: Tolerance) -> str:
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
    if not (usual > 0 and gap > max(usual * (tolerance.slower - 1), tolerance.slower_ms / 1e3)):
        return ""
    return (
        f"inference takes {median(after) * 1e3:.3g} ms, {median(after) / usual:.2f} times the base's "
        f"{usual * 1e3:.3g} ms, with {noise * 1e3:.2g} ms of noise; {tolerance.rule('slower', 'slower_ms')}"
    )

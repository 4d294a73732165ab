"""Sets each user's model in the candidate beside the base, and finds a loss of accuracy, speed or memory."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from armnn_golden.policy import Tolerance
from armnn_runner.runs.models import UserModel, is_sample
from armnn_runner.runs.recorded_policy import parts_of
from armnn_runner.signoff.change import Change, Standard
from armnn_runner.signoff.latency import FEWEST_REPEATS, plain_slowdown, why_incomparable
from armnn_runner.verdicts import metrics
from armnn_runner.verdicts.judge import Result, tolerance_of
from armnn_runner.verdicts.requirements import unmet
from armnn_runner.verdicts.scorecard import Flip, Scorecard, flip, scorecard
from armnn_runner.worker.messages import Cost

LossKind = Literal["accuracy", "memory", "slower", "requirement"]
LOSS_KINDS: tuple[LossKind, ...] = get_args(LossKind)

# A loss that chance gives less often than this is taken to be real.
_SIGNIFICANCE = 0.05
# The kernel counts resident pages in batches, and the allocator's layout varies.
_MEMORY_NOISE_MB = 1.0


class Loss(NamedTuple):
    """A way in which a model as a whole is worse than the policy allows."""

    suite: str
    backend: str
    kind: LossKind
    note: str
    samples: Sequence[Change]
    waiver: str = ""

    @property
    def rejects(self) -> bool:
        return not self.waiver


@dataclass(frozen=True)
class ModelChange:
    suite: str
    backend: str
    """The candidate's."""
    base: Scorecard | None
    candidate: Scorecard | None
    remarks: Sequence[str]
    """Why a gate did not reject, where the figures alone would suggest it, or could not be applied."""
    speed_up: float | None
    """The base's inference time over the candidate's, if the two can be compared."""
    flipped: Sequence[Flip] = ()
    """From the base to the candidate."""


class _Pair(NamedTuple):
    base: Result
    candidate: Result


def model_changes(
    outcomes: Sequence[Change], models: Mapping[str, UserModel], standard: Standard
) -> tuple[list[ModelChange], list[Loss]]:
    groups = defaultdict(list)
    for change in outcomes if models else ():
        if change.entry.suite in models:
            groups[change.entry.suite, change.backend].append(change)
    found = [_model_change(*key, changes, models[key[0]], standard) for key, changes in groups.items()]
    return [model for model, _ in found], [loss for _, losses in found for loss in losses]


def _model_change(
    suite: str, backend: str, changes: Sequence[Change], model: UserModel, standard: Standard
) -> tuple[ModelChange, list[Loss]]:
    olds = [each.base for each in changes if each.base]
    news = [each.candidate for each in changes if each.candidate]
    base = scorecard(olds, standard.base.user_models.get(suite, model)) if olds else None
    candidate = scorecard(news, model) if news else None
    samples = [each for each in changes if is_sample(each.entry)]
    pairs = list(filter(None, map(_pair, samples)))
    losses, remarks, speed_up = [], [], None
    if base and candidate and len(pairs) < len(samples):
        remarks.append(f"the runs share {len(pairs):,} of {len(samples):,} samples, and only those decide")
    if base and candidate and pairs:
        speed_up = _speed_up(base, candidate, pairs, standard)
        for kind, (is_loss, note) in _gates(base, candidate, pairs, standard).items():
            if is_loss:
                losses.append(Loss(suite, backend, kind, note, samples))
            elif note:
                remarks.append(note)
    if candidate:
        losses += [Loss(suite, backend, "requirement", note, samples) for note in unmet(candidate, model)]
    classes = ((new.record.case, metrics.predicted(old), metrics.predicted(new)) for old, new in pairs)
    flipped = [flip(case, model, before, after) for case, before, after in classes if before != after]
    return ModelChange(suite, backend, base, candidate, remarks, speed_up, flipped), losses


def _pair(change: Change) -> _Pair | None:
    """If both runs had that sample."""
    old, new = change.base, change.candidate
    if not (old and new):
        return None
    has_run = old.record.goldens and new.record.goldens
    is_one_question = has_run and old.record.case.content_hash == new.record.case.content_hash
    return _Pair(old, new) if is_one_question or change.is_of_changed_model else None


def _gates(
    base: Scorecard, candidate: Scorecard, pairs: Sequence[_Pair], standard: Standard
) -> dict[LossKind, tuple[bool, str]]:
    """Each under the strictest tolerance of any sample."""
    tolerances, is_another = list(_tolerances(pairs, standard)), base.sha256 not in ("", candidate.sha256)
    return {
        "accuracy": _accuracy(pairs, max(tolerances, key=lambda each: each.accuracy_share), is_another),
        "memory": _memory(base, candidate, min(tolerances, key=lambda each: each.memory_growth), standard),
        "slower": _speed(pairs, min(tolerances, key=lambda each: each.slower), standard),
    }


def _speed_up(base: Scorecard, new: Scorecard, pairs: Sequence[_Pair], standard: Standard) -> float | None:
    is_timed = _is_repeated(pairs) or all(_costs(pairs))
    if not is_timed or why_incomparable(standard.base, standard.environment):
        return None
    return base.inference_ms / new.inference_ms if base.inference_ms and new.inference_ms else None


def _is_repeated(pairs: Sequence[_Pair]) -> bool:
    def repeats(result: Result) -> int:
        return len(result.record.timing.inference) if result.record.timing else 0

    return any(min(map(repeats, pair)) >= FEWEST_REPEATS for pair in pairs)


def _costs(pairs: Sequence[_Pair]) -> list[Cost | None]:
    """The base's and the candidate's, where they were timed well enough to compare."""
    sides = ([pair[side].record for pair in pairs if pair[side].record.cost] for side in range(2))
    return [next((each.cost for each in side if each.cost and each.cost.fastest), None) for side in sides]


def _speed(pairs: Sequence[_Pair], tolerance: Tolerance, standard: Standard) -> tuple[bool, str]:
    """Whether it is a loss, and the figures if so. Repeats are compared case by case instead."""
    before, after = _costs(pairs)
    if not (before and after) or _is_repeated(pairs) or why_incomparable(standard.base, standard.environment):
        return False, ""
    note = plain_slowdown(before, after, tolerance)
    return bool(note), note


def _tolerances(pairs: Sequence[_Pair], standard: Standard) -> Iterator[Tolerance]:
    """Under each policy that holds, of each output of each sample."""
    options = standard.options(pairs[0].candidate.record.backend)
    for policy in parts_of(standard.policy):
        for record in (pair.candidate.record for pair in pairs):
            for golden in record.goldens:
                yield tolerance_of(record, golden.values, policy, options)


def chance_of(lost: int, gained: int) -> float:
    """McNemar's exact test: how often a fair coin splits the samples that changed this unevenly."""
    changed, ways, tail = lost + gained, 1, 0
    for count in range(min(lost, gained) + 1):
        tail += ways
        ways = ways * (changed - count) // (count + 1)
    return min(1.0, 2 * tail / (1 << changed))


def _accuracy(pairs: Sequence[_Pair], tolerance: Tolerance, is_another_model: bool) -> tuple[bool, str]:
    """Whether it is a loss, and the figures if it is below the share, or of another model."""
    marks = [
        (metrics.predicted(old) == new.record.case.label, metrics.is_correct(new))
        for old, new in pairs
        if metrics.has_label(new.record)
    ]
    both, lost, gained = (marks.count(each) for each in ((True, True), (True, False), (False, True)))
    before, after = both + lost, both + gained
    is_within = not before or after / before >= tolerance.accuracy_share
    if is_within and not (is_another_model and marks):
        return False, ""
    chance = chance_of(lost, gained)
    verb = "falls" if after < before else "goes"
    fall = f"accuracy {verb} from {before / len(marks):.1%} to {after / len(marks):.1%}"
    counts = f"{lost:,} of {len(marks):,} samples are lost and {gained:,} gained"
    if is_within:
        return False, f"{fall}: {counts} (p = {chance:.2g})"
    if chance >= _SIGNIFICANCE:
        return False, f"{fall}, which can be chance: {counts} (p = {chance:.2g}); more samples would tell"
    odds = "p < 0.001" if chance < 0.001 else f"p = {chance:.2g}"
    return True, f"{fall}: {counts}, which is not chance ({odds}); {tolerance.rule('accuracy_share')}"


def _memory(
    base: Scorecard, candidate: Scorecard, tolerance: Tolerance, standard: Standard
) -> tuple[bool, str]:
    """Whether it is a loss, and the figures if so, or why a limit was not applied."""
    before, after = base.peak_memory_mb, candidate.peak_memory_mb
    # An emulator's own memory counts too, so there only a user's rule is applied.
    is_doubtful = before is None or after is None or standard.base.emulated or standard.environment.emulated
    if math.isinf(tolerance.memory_growth) or (is_doubtful and not tolerance.is_users("memory_growth")):
        return False, ""
    rule = tolerance.rule("memory_growth")
    if before is None or after is None:
        return False, f"{rule} was not applied, since a run has no figure for peak memory"
    if after <= max(before * tolerance.memory_growth, before + _MEMORY_NOISE_MB):
        return False, ""
    return True, f"peak memory grows from {before:.1f} MB to {after:.1f} MB; {rule}"

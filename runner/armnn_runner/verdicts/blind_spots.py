"""Names the whole models whose pass says little, because their limits are wide."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from armnn_golden.case import CALLING_OPERATORS, WHOLE_MODEL_CLASSES
from armnn_golden.policy import Policy
from armnn_runner.targets.options import options_for
from armnn_runner.verdicts.judge import RIGHT, Result, limits

_GROSS = (
    "the check of {cases} is only for gross error, since no limit of their own is stored; "
    "'update-goldens' adds one where it can be computed"
)
_CONSTANT = (
    "the limit of {cases} would accept a constant output, and no case of this run checks the operators "
    "one by one; add the model with --per-operator or with other --inputs"
)
_NO_TWIN = "faults of fusion can hide in {cases}, since the exposed twin gave no answer: "


def blind_spots(results: Sequence[Result], policy: Policy, options: Mapping[str, str]) -> list[str]:
    """A line for each suite and reason. `options` are those of the run."""
    whole = [each for each in results if each.record.case.tolerance in WHOLE_MODEL_CLASSES]
    checked_alone = _checked_alone(results) if whole else {}
    found: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for result in whole:
        case = result.record.case
        if result.status in RIGHT:
            has_cuts = checked_alone.get(case.suite, set()) >= set(case.operators) - CALLING_OPERATORS
            for reason, detail in _reasons(
                result, policy, options_for(options, result.record.backend), has_cuts
            ):
                found[case.suite, reason, detail].add(case.id)
    return [
        reason.format(cases=_named(suite, ids)) + detail for (suite, reason, detail), ids in found.items()
    ]


def _checked_alone(results: Sequence[Result]) -> dict[str, set[str]]:
    """For each suite, the operators that have cases with sharp limits."""
    operators: dict[str, set[str]] = defaultdict(set)
    for case in (result.record.case for result in results):
        if case.tolerance not in WHOLE_MODEL_CLASSES:
            operators[case.suite].update(case.operators)
    return operators


def _reasons(
    result: Result, policy: Policy, options: Mapping[str, str], has_cuts: bool
) -> Iterator[tuple[str, str]]:
    record = result.record
    for golden, limit in zip(record.goldens, limits(record, policy, options), strict=True):
        tolerance = policy.tolerance(record.case, golden.values, record.backend, options)
        has_own = golden.own is not None and golden.own.error is not None
        if not has_own and not tolerance.has_budget(golden.values.dtype, bool(golden.quantum)):
            yield _GROSS, ""
        elif not has_cuts and limit.accepts_a_constant(golden.values, golden.own):
            yield _CONSTANT, ""
    if result.attempt and result.attempt.twin and result.attempt.twin.problem:
        yield _NO_TWIN, result.attempt.twin.problem


def _named(suite: str, ids: set[str]) -> str:
    return min(ids) if len(ids) == 1 else f"{len(ids)} cases of {suite}"

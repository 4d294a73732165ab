"""Sums up the results of one user's model on one backend, in the figures that its product is known by."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Literal, NamedTuple

from armnn_golden.case import Entry
from armnn_runner.runs.models import UserModel, is_as_shipped, is_sample
from armnn_runner.verdicts import metrics
from armnn_runner.verdicts.judge import STATUSES, Result, Status


class Flip(NamedTuple):
    """A sample whose top class has changed. Classes are by name, and None where there is none."""

    sample: str
    expected: str | None
    before: str | None
    after: str | None

    def __str__(self) -> str:
        label = "" if self.expected is None else f" ({self.expected})"
        return f"{self.sample}{label}: {self.before or 'no answer'} -> {self.after or 'no answer'}"


def flip(case: Entry, model: UserModel, before: int | None, after: int | None) -> Flip:
    return Flip(case.sample or case.id, *map(model.class_name, (case.label, before, after)))


@dataclass(frozen=True)
class Scorecard:
    """The fields are keys of the JSON reports. None stands for what was not measured, or does not apply."""

    status: Status
    """The worst of any of its cases."""
    samples: int
    left_out: Sequence[str]
    """The operators that could not be tested."""
    state: Literal["kept", "reset", "untested"] | None
    """What was assumed of the model's state between calls, if it has any."""
    operators: int | None
    delegated_operators: int | None
    delegated_share: float | None
    accuracy: float | None
    reference_accuracy: float | None
    top1_agreement: float | None
    pixel_agreement: float | None
    box_agreement: float | None
    snr_db: float | None
    load_ms: float | None
    inference_ms: float | None
    peak_memory_mb: float | None
    sha256: str = ""
    flipped: Sequence[Flip] = ()
    """Against the goldens."""


def scorecards(
    results: Iterable[Result], models: Mapping[str, UserModel]
) -> dict[tuple[str, str], Scorecard]:
    """By suite and backend."""
    groups = defaultdict(list)
    for result in results if models else ():
        if result.record.case.suite in models:
            groups[result.record.case.suite, result.record.backend].append(result)
    return {(suite, backend): scorecard(group, models[suite]) for (suite, backend), group in groups.items()}


def scorecard(results: Sequence[Result], model: UserModel) -> Scorecard:
    samples = [result for result in results if is_sample(result.record.case)]
    labelled = [result for result in samples if metrics.has_label(result.record)]
    operators, delegated = _delegation(samples)
    agreements = _agreements(samples)
    load, inference = _seconds(samples)
    costs = [result.record.cost for result in samples if result.record.cost]
    memory = max((cost.memory for cost in costs if cost.memory is not None), default=None)
    return Scorecard(
        status=max((result.status for result in results), key=STATUSES.index),
        samples=len(samples),
        left_out=model.left_out,
        state=_state(results, model),
        operators=operators,
        delegated_operators=delegated,
        delegated_share=delegated / operators if operators and delegated is not None else None,
        accuracy=_mean(map(metrics.is_correct, labelled)),
        reference_accuracy=_mean(metrics.is_golden_correct(r.record) for r in labelled if r.record.goldens),
        top1_agreement=_mean(agreements["top1"]),
        pixel_agreement=_mean(agreements["pixel"]),
        box_agreement=_mean(agreements["box"]),
        snr_db=metrics.signal_to_noise(samples),
        load_ms=1e3 * median(load) if load else None,
        inference_ms=1e3 * median(inference) if inference else None,
        peak_memory_mb=None if memory is None else memory / 1e6,
        sha256=model.sha256,
        flipped=list(_flipped(samples, model)),
    )


def _flipped(samples: Sequence[Result], model: UserModel) -> Iterator[Flip]:
    for result in samples:
        before, after = metrics.golden_class(result.record), metrics.predicted(result)
        if after not in (None, before):
            yield flip(result.record.case, model, before, after)


def _state(results: Sequence[Result], model: UserModel) -> Literal["kept", "reset", "untested"] | None:
    shipped = [result.record for result in results if is_as_shipped(result.record.case)]
    operators = {
        *(each.operator for each in model.all_profiles()),
        *(name for record in shipped for name in record.case.operators),
    }
    if not any(name.endswith(("LSTM", "RNN", "SVDF", "ASSIGN_VARIABLE")) for name in operators):
        return None
    if any(len(record.goldens[0].values) > 1 for record in shipped if record.goldens):
        return "kept"
    return "reset" if model.resets_state else "untested"


def _mean(values: Iterable[float]) -> float | None:
    found = list(values)
    return fmean(found) if found else None


def _delegation(samples: Sequence[Result]) -> tuple[int | None, int | None]:
    """How many operators there are, and the fewest that the backend took. Signatures add up."""
    taken: dict[tuple[str, ...], list[int]] = {result.record.case.operators: [] for result in samples}
    for result in samples:
        if result.attempt and (result.attempt.delegated is not None or result.attempt.outcome == "refused"):
            taken[result.record.case.operators].append(len(result.delegated))
    is_known = taken and all(taken.values())
    return sum(map(len, taken)) or None, sum(map(min, taken.values())) if is_known else None


def _agreements(samples: Sequence[Result]) -> Mapping[metrics.Measure, list[float]]:
    # A sample that never ran has no goldens to tell its measure by, so it goes by the others of its model.
    ran = (result.record for result in samples if result.record.goldens)
    usual = {record.case.operators: record for record in ran}
    found: dict[metrics.Measure, list[float]] = defaultdict(list)
    for result in samples:
        record = result.record if result.record.goldens else usual.get(result.record.case.operators)
        if reading := metrics.reading_of(record or result.record):
            found[reading.measure].append(metrics.agreement(result, reading))
    return found


def _seconds(samples: Sequence[Result]) -> tuple[list[float], list[float]]:
    """Of loads and of inferences: all that `--repeat` timed, or else the one measurement of a plain run."""
    if timings := [result.record.timing for result in samples if result.record.timing]:
        return [s for each in timings for s in each.load], [s for each in timings for s in each.inference]
    costs = [result.record.cost for result in samples if result.record.cost]
    return (
        [cost.load for cost in costs if cost.load is not None],
        [cost.inference for cost in costs if cost.inference is not None],
    )

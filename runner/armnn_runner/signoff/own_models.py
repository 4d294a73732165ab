"""A user's own model has to be shown right on the candidate. To be no worse than the base is not enough.

Where the model itself has changed, its samples are paired, and the two models are compared as products.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from armnn_golden.diff import comparable, measure
from armnn_runner.runs.models import is_as_shipped, is_sample
from armnn_runner.runs.run import Run
from armnn_runner.signoff.change import NOT_IN_CANDIDATE, Change, Kind
from armnn_runner.verdicts import metrics
from armnn_runner.verdicts.judge import RIGHT, WRONG, Result

NOT_RIGHT = "a model of yours has to be right on the candidate, whatever the base did"
_CHANGED = "the model has changed"
_ALL_NEW = "the model or all its samples differ from the base's; run the base again on these goldens"
_NO_LABELS = (
    "the model gives other answers than the base's, and without labels nothing tells if they are as good"
)
# A rewrite for a workaround rounds floats in another way.
_SAME_ANSWERS = 1e-3


def changed_models(base: Run, candidate: Run) -> set[str]:
    """The suites whose model is another file in the candidate. Runs of formats 1 and 2 have none."""
    if any(record.legacy for record in candidate.records.values()):
        return set()
    pairs = ((suite, base.models.get(suite), new) for suite, new in candidate.models.items())
    return {suite for suite, old, new in pairs if old and old.sha256 and old.sha256 != new.sha256}


def with_own_models_held(changes: Sequence[Change], base: Run, candidate: Run) -> Iterator[Change]:
    """Runs of formats 1 and 2 are decided as they were."""
    changed, groups = changed_models(base, candidate), defaultdict(list)
    for change in changes:
        if change.entry.suite in candidate.models:
            groups[change.entry.suite, change.backend].append(change)
        else:
            yield change
    for (suite, _), group in groups.items():
        yield from _held(list(_of_changed_model(group)) if suite in changed else group)


def _held(changes: Sequence[Change]) -> Iterator[Change]:
    """They are of one model on one backend."""
    shipped = [each for each in changes if is_as_shipped(each.entry)]
    is_replaced = any(each.base for each in shipped) and {each.change for each in shipped} == {"not_compared"}
    for change in changes:
        result = change.candidate
        if change.serious or not is_as_shipped(change.entry) or result is None or result.record.legacy:
            yield change
        elif result.status not in RIGHT:
            kind: Kind = "still_failing" if result.status in WRONG else "not_compared"
            yield change._replace(change=kind, serious=True, note=NOT_RIGHT)
        elif is_replaced:
            yield change._replace(serious=True, note=change.note if change.note == _NO_LABELS else _ALL_NEW)
        else:
            yield change


def _of_changed_model(changes: Sequence[Change]) -> Iterator[Change]:
    olds = {_sample_key(each.base): each.base for each in changes if each.base and is_as_shipped(each.entry)}
    news = [each for each in changes if each.candidate and is_as_shipped(each.entry)]
    pairs = [(olds.pop(_sample_key(each.candidate), None), each) for each in news if each.candidate]
    was_wrong = any(old and old.status in WRONG for old, _ in pairs)
    samples = [(old, new.candidate) for old, new in pairs if old and new.candidate and is_sample(new.entry)]
    has_labels = any(metrics.has_label(new.record) for _, new in samples)
    can_be_compared = has_labels or all(_has_same_answers(old, new) for old, new in samples)
    for old, change in pairs:
        assert change.candidate
        if old is None or "missing" in (old.status, change.candidate.status):
            yield change._replace(base=old)
        elif can_be_compared or change.candidate.status not in RIGHT:
            yield _paired(old, change.candidate, was_wrong)
        else:
            yield Change(
                *change.candidate.record.key, "not_compared", old, change.candidate, False, _NO_LABELS
            )
    for old in olds.values():
        case, backend = old.record.case, changes[0].backend
        yield Change(case.id, backend, "not_compared", old, None, is_sample(case), NOT_IN_CANDIDATE)
    # Another model has other operators, so their own cases count only where the candidate gets one wrong.
    for change in (each for each in changes if not is_as_shipped(each.entry)):
        is_missing = change.candidate and change.candidate.status == "missing"
        is_excused = change.change == "not_compared" and not is_missing
        yield change._replace(serious=False, note=_CHANGED) if is_excused else change


def _sample_key(result: Result) -> str:
    """Two stores may number one set of files differently."""
    return result.record.case.sample or result.record.case.id


def _has_same_answers(old: Result, new: Result) -> bool:
    before, after = old.record.goldens, new.record.goldens
    return len(before) == len(after) and all(
        comparable(a.values, b.values)
        and measure(a.values, b.values).worst <= _SAME_ANSWERS * a.scale * (not a.quantum)
        for a, b in zip(before, after, strict=True)
    )


def _paired(old: Result, new: Result, was_wrong: bool) -> Change:
    """A model that `was_wrong` in the base may leave more to TFLite, as a workaround does."""
    kind: Kind = "fixed" if old.status in WRONG else "bits_changed"
    note = _CHANGED
    if new.status in WRONG:
        kind = "still_failing" if old.status in WRONG else "regressed"
    elif new.status not in RIGHT:
        kind = "not_compared"
    elif not was_wrong and len(new.fallback) > len(old.fallback):
        kind = "lost_support"
        note += f", and TFLite runs {len(new.fallback)} of its operators, not {len(old.fallback)}"
    is_serious = kind in ("regressed", "lost_support")
    return Change(*new.record.key, kind, old, new, is_serious, note, is_of_changed_model=True)

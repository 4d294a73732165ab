"""What would change in a store, case by case. Nothing here writes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from armnn_golden.case import Case
from armnn_golden.diff import Deviation, comparable, identical, measure_output
from armnn_golden.policy import Limit, Policy
from armnn_golden.storage.manifest import Manifest
from armnn_golden.storage.store import Store
from armnn_golden.storage.writer import SuiteContents

Kind = Literal["added", "removed", "model", "inputs", "outputs", "terms", "moved"]
KINDS: Mapping[Kind, str] = {
    "added": "added",
    "removed": "removed",
    "model": "changed model",
    "inputs": "changed inputs",
    "outputs": "changed outputs",
    "terms": "changed terms",
    "moved": "moved within tolerance",
}


# What a suite's source says of a model, which can change while all its cases stay.
_OF_A_MODEL = {"sha256": "the model's file", "classes": "the classes' names", "resets_state": "its state"}


@dataclass(frozen=True)
class GoldenEdit:
    case: str
    kind: Kind
    detail: str = ""


@dataclass(frozen=True)
class SuitePlan:
    name: str
    changes: Sequence[GoldenEdit]
    suite: SuiteContents | None
    """What the suite becomes; None if it goes."""
    kept: Sequence[GoldenEdit] = ()
    """Outputs that moved within tolerance, and keep their old golden."""


def _maker(case: Case) -> str:
    return case.made_by if case.source == "reference" else f"the {case.source} values"


class _Move(NamedTuple):
    """How far one output is from its old golden."""

    position: int
    deviation: Deviation
    limit: Limit

    def severity(self) -> tuple[bool, float]:
        """A move beyond its limit outranks any that is within its own."""
        return not self.limit.allows(self.deviation), self.deviation.worst

    def __str__(self) -> str:
        text = f"output {self.position} by up to {self.deviation.worst:.3g}, limit {self.limit.worst:.3g}"
        if abs(self.deviation.bias) > self.limit.bias:
            text += f", and {self.deviation.bias:.2g} on average, limit {self.limit.bias:.2g}"
        return text


def _distance(old: Case, new: Case, policy: Policy) -> str:
    """The output that moved furthest, measured against its limit."""
    makers = f"{_maker(old)} -> {_maker(new)}"
    if len(old.outputs) != len(new.outputs) or not all(map(comparable, new.outputs, old.outputs)):
        return f"other shapes or types; {makers}"

    def measured(position: int) -> Deviation:
        golden = old.outputs[position]
        return measure_output(new.outputs[position], golden, golden, old.own_limit(position))

    moves = [_Move(position, measured(position), limit) for position, limit in enumerate(policy.limits(old))]
    return f"{max(moves, key=_Move.severity)}; {makers}"


def _inputs_and_state(case: Case) -> dict[str, object]:
    """In a form that is equal only if they are, bit for bit."""
    return {
        name: (array.dtype, array.shape, array.tobytes())
        for name, array in case.arrays().items()
        if not name.startswith("output")
    }


def _operator_names(case: Case) -> str:
    return "+".join(dict.fromkeys(case.operators))


def _change(old: Case, new: Case, policy: Policy) -> GoldenEdit | None:
    if old.model != new.model:
        before, after = _operator_names(old), _operator_names(new)
        return GoldenEdit(new.id, "model", "" if before == after else f"{before} -> {after}")
    if _inputs_and_state(old) != _inputs_and_state(new):
        return GoldenEdit(new.id, "inputs", new.sample)
    if not policy.accepts(old, new.outputs):
        return GoldenEdit(new.id, "outputs", _distance(old, new, policy))
    details = [
        f"{name} {getattr(old, name)!r} -> {getattr(new, name)!r}"
        for name in ("tolerance", "source", "reason", "quanta", "operators", "sample", "label")
        if getattr(old, name) != getattr(new, name)
    ]
    if bool(old.own_limits) != bool(new.own_limits):
        details.append(f"{'accepts' if new.own_limits else 'no longer accepts'} either side of a tie")
    kind: Kind = "terms" if details else "moved"
    if not all(map(identical, old.outputs, new.outputs)):
        details.append(_distance(old, new, policy))
    return GoldenEdit(new.id, kind, "; ".join(details)) if details else None


def changes_between(old: Iterable[Case], new: Iterable[Case], policy: Policy) -> list[GoldenEdit]:
    before, after = {case.id: case for case in old}, {case.id: case for case in new}
    changes = [GoldenEdit(each, "added", after[each].sample) for each in after.keys() - before.keys()]
    changes += [GoldenEdit(each, "removed", before[each].sample) for each in before.keys() - after.keys()]
    for case_id in before.keys() & after.keys():
        if change := _change(before[case_id], after[case_id], policy):
            changes.append(change)
    return sorted(changes, key=lambda change: change.case)


def stored_cases(store: Store, manifest: Manifest | None, suite: str) -> list[Case]:
    return list(store.suite(manifest, suite).cases_on_disk()) if manifest and suite in manifest.suites else []


def plan_suite(
    name: str,
    old: Sequence[Case],
    fresh: SuiteContents,
    policy: Policy,
    *,
    take_moved: bool = False,
    old_source: Mapping[str, Any] | None = None,
) -> SuitePlan:
    """A case that has not changed keeps its old golden whole, so that no file churns."""
    found = changes_between(old, fresh.cases, policy)
    changes = [change for change in found if take_moved or change.kind != "moved"]
    changed, before = {change.case for change in changes}, {case.id: case for case in old}
    cases = [case if case.id in changed else before[case.id] for case in fresh.cases]
    kept = [change for change in found if change.case not in changed]
    if old_source and not changes:
        differing = [
            words for key, words in _OF_A_MODEL.items() if old_source.get(key) != fresh.source.get(key)
        ]
        changes = [GoldenEdit(f"{name}/*", "terms", ", ".join(differing))] if differing else []
    return SuitePlan(name, changes, replace(fresh, cases=cases) if cases else None, kept)

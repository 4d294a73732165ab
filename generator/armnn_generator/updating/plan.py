"""What would change in a store, case by case. Nothing here writes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from armnn_golden.case import Case
from armnn_golden.diff import comparable, identical, measure
from armnn_golden.policy import Policy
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


def _distance(old: Case, new: Case, policy: Policy) -> str:
    """The output that moved furthest, measured against its limit."""
    makers = f"{_maker(old)} -> {_maker(new)}"
    if len(old.outputs) != len(new.outputs) or not all(map(comparable, new.outputs, old.outputs)):
        return f"other shapes or types; {makers}"
    moves = list(enumerate(zip(map(measure, new.outputs, old.outputs), policy.limits(old), strict=True)))
    position, (moved, limit) = max(moves, key=lambda m: (not m[1][1].allows(m[1][0]), m[1][0].worst))
    bias = (
        f", and {moved.bias:.2g} on average, limit {limit.bias:.2g}" if abs(moved.bias) > limit.bias else ""
    )
    return f"output {position} by up to {moved.worst:.3g}, limit {limit.worst:.3g}{bias}; {makers}"


def _fed(case: Case) -> dict[str, bytes]:
    arrays = case.arrays().items()
    return {f"{name} {a.dtype} {a.shape}": a.tobytes() for name, a in arrays if not name.startswith("output")}


def _change(old: Case, new: Case, policy: Policy) -> GoldenEdit | None:
    if old.model != new.model:
        names = ["+".join(dict.fromkeys(case.operators)) for case in (old, new)]
        return GoldenEdit(new.id, "model", " -> ".join(names) if names[0] != names[1] else "")
    if _fed(old) != _fed(new):
        return GoldenEdit(new.id, "inputs")
    if not policy.accepts(old, new.outputs):
        return GoldenEdit(new.id, "outputs", _distance(old, new, policy))
    same = all(map(identical, old.outputs, new.outputs))
    terms = [
        f"{name} {getattr(old, name)!r} -> {getattr(new, name)!r}"
        for name in ("tolerance", "source", "reason", "quanta", "operators")
        if getattr(old, name) != getattr(new, name)
    ]
    if terms:
        return GoldenEdit(new.id, "terms", "; ".join(terms + ([] if same else [_distance(old, new, policy)])))
    return None if same else GoldenEdit(new.id, "moved", _distance(old, new, policy))


def changes_between(old: Iterable[Case], new: Iterable[Case], policy: Policy) -> list[GoldenEdit]:
    before, after = {case.id: case for case in old}, {case.id: case for case in new}
    changes = [GoldenEdit(case_id, "added") for case_id in after.keys() - before.keys()]
    changes += [GoldenEdit(case_id, "removed") for case_id in before.keys() - after.keys()]
    changes += filter(None, (_change(before[i], after[i], policy) for i in before.keys() & after.keys()))
    return sorted(changes, key=lambda change: change.case)


def stored_cases(store: Store, manifest: Manifest | None, suite: str) -> list[Case]:
    return list(store.suite(manifest, suite).cases()) if manifest and suite in manifest.suites else []


def plan_suite(
    name: str, old: Sequence[Case], fresh: SuiteContents, policy: Policy, *, take_moved: bool = False
) -> SuitePlan:
    """A case that has not changed keeps its old golden whole, so that no file churns."""
    found = changes_between(old, fresh.cases, policy)
    changes = [change for change in found if take_moved or change.kind != "moved"]
    changed, before = {change.case for change in changes}, {case.id: case for case in old}
    cases = [case if case.id in changed else before[case.id] for case in fresh.cases]
    kept = [change for change in found if change.case not in changed]
    return SuitePlan(name, changes, replace(fresh, cases=cases) if cases else None, kept)

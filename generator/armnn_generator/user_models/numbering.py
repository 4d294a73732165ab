"""Keeps a suite steady when it is added again, so that earlier runs still compare: its samples' ids, and
which of them feed its operators' cases."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from armnn_generator.cutting.trace import Sample
from armnn_generator.samples.reader import NamedSample
from armnn_golden.case import Case

RETIRED = "retired"
"""In a suite's source: the fingerprint of each sample that it had and has no more, by id."""
NEXT = "next_sample"
"""In a suite's source: above every number that it has given."""


@dataclass(frozen=True)
class StoredSuite:
    """The suite that is being added again."""

    cases: Sequence[Case] = ()
    source: Mapping[str, Any] = field(default_factory=dict)
    next_number: int = 0
    """Above those of all its versions, since a reverted one may have had more samples."""

    def samples(self, prefix: str) -> dict[int, Case]:
        """Those of one entry point, by their numbers and in that order."""
        numbered = {n: case for case in self.cases if (n := number_of(case.id, prefix)) is not None}
        return {number: numbered[number] for number in sorted(numbered)}


class _Known(NamedTuple):
    number: int
    name: str | int | None
    """Of its file; else its position, which is all the name that an array from Python has."""
    fingerprint: str


def fingerprint(sample: Sample | Case) -> str:
    digest = hashlib.sha256()
    for role, arrays in (("input", sample.inputs), ("state", sample.state)):
        for key, values in sorted(arrays.items()):
            digest.update(f"{role}{key}{values.dtype.str}{values.shape}".encode())
            digest.update(values.tobytes())
    return digest.hexdigest()[:16]


def number_of(case_id: str, prefix: str) -> int | None:
    """None for a case that is no sample of the entry point with this prefix."""
    found = re.fullmatch(rf"{re.escape(prefix)}sample-([0-9]+)", case_id)
    return int(found[1]) if found else None


def _known(stored: StoredSuite, prefix: str) -> list[_Known]:
    """Its samples in order, and then those that it once had."""
    numbered = stored.samples(prefix)
    known = [_Known(n, case.sample or n, fingerprint(case)) for n, case in numbered.items()]
    for case_id, digest in stored.source.get(RETIRED, {}).items():
        if (number := number_of(case_id, prefix)) is not None and number not in numbered:
            known.append(_Known(number, None, digest))
    return known


# Contents come before names, since files that are numbered get each other's names when one is put in.
_MATCHES: tuple[Callable[[_Known], Hashable], ...] = (
    lambda each: (each.name, each.fingerprint),
    lambda each: each.fingerprint,
    lambda each: each.name,
)


def numbers(given: Sequence[NamedSample], stored: StoredSuite, prefix: str) -> list[int]:
    """The N of `sample-N` for each of one entry point's samples."""
    known = _known(stored, prefix)
    asked = [_Known(n, each.name or n, fingerprint(each.sample)) for n, each in enumerate(given)]
    found: dict[int, int] = {}
    for key in _MATCHES:
        taken = set(found.values())
        free: dict[Hashable, list[int]] = defaultdict(list)
        for each in reversed(known):
            if each.number not in taken:
                free[key(each)].append(each.number)
        for each in asked:
            if each.number not in found and free[key(each)]:
                found[each.number] = free[key(each)].pop()
    first = max(stored.next_number, *(each.number + 1 for each in known)) if known else 0
    new = [position for position in range(len(given)) if position not in found]
    found.update({position: first + count for count, position in enumerate(new)})
    return [found[position] for position in range(len(given))]


def numbering_source(cases: Sequence[Case], stored: StoredSuite, prefixes: Sequence[str]) -> dict[str, Any]:
    """What the next `add` needs to know besides the cases."""

    def samples(among: Sequence[Case]) -> dict[str, int]:
        pairs = ((case.id, number_of(case.id, prefix)) for case in among for prefix in prefixes)
        return {case_id: number for case_id, number in pairs if number is not None}

    now, before = samples(cases), samples(stored.cases)
    gone = {case.id: fingerprint(case) for case in stored.cases if case.id in before and case.id not in now}
    retired = {key: value for key, value in (stored.source.get(RETIRED, {}) | gone).items() if key not in now}
    return {NEXT: max(now.values()) + 1, **({RETIRED: retired} if retired else {})}


TRACED = "traced"
"""In a suite's source: the ids of the samples that its operators' cases are fed from. All, if absent."""

_MOST_TRACED = 4


def _evenly(cases: Sequence[Case], count: int) -> list[Case]:
    """From all over the set, since files tend to be sorted by class."""
    if len(cases) <= count:
        return list(cases)
    return [cases[number * len(cases) // count] for number in range(count)]


def to_trace(cases: Sequence[Case], stored: StoredSuite, prefix: str) -> list[Case]:
    """Those of the stored suite while it has them all, so that a further sample changes no other case."""
    order = {case.id: number_of(case.id, prefix) or 0 for case in cases}
    before = {case.id: case for case in stored.samples(prefix).values()}
    was_cut = any(case.id.startswith(f"{prefix}op-") for case in stored.cases)
    were_traced = before.keys() & set(stored.source.get(TRACED, before)) if was_cut else set()

    def is_as_before(case: Case) -> bool:
        return case.model == before[case.id].model and fingerprint(case) == fingerprint(before[case.id])

    kept = [case for case in cases if case.id in were_traced and is_as_before(case)]
    if not kept or len(kept) < len(were_traced):
        kept = kept[:_MOST_TRACED]
        kept += _evenly([case for case in cases if case not in kept], _MOST_TRACED - len(kept))
    return sorted(kept, key=lambda case: order[case.id])

"""Gives each sample the id that it had in the stored suite, so that earlier runs still compare."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from armnn_generator.cutting.trace import Sample
from armnn_generator.user_models.given import GivenSample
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
    numbered = {n: case for case in stored.cases if (n := number_of(case.id, prefix)) is not None}
    known = [_Known(n, case.sample or n, fingerprint(case)) for n, case in sorted(numbered.items())]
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


def numbers(given: Sequence[GivenSample], stored: StoredSuite, prefix: str) -> list[int]:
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
    # Programs count on sample-0 after they replace all their arrays, and no earlier run compares then.
    if not found and (not known or all(each.is_array for each in given)):
        return list(range(len(given)))
    first = max(stored.next_number, *(each.number + 1 for each in known))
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
